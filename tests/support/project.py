"""A user's folder, and the real command run in it."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

TOOLS = "g++ gcc c++ cc as ld addr2line sh env git cat sleep grep"
# Debian's Python builds extensions with the compilers under these names.
TOOLS += "".join(f" {os.uname().machine}-linux-gnu-{name}" for name in ("gcc", "g++"))
COMMAND = [sys.executable, "-m", "gpuci"]
PASSING = "int main() { return 0; }\n"
# Tells its own process and an escaped grandchild's, then waits to be killed.
LINGERING = """
    #include <signal.h>
    #include <unistd.h>
    int main() {
      signal(SIGTERM, SIG_IGN);
      if (fork() == 0) {
        setsid();
        if (fork() != 0) _exit(0);
      }
      FILE* file = fopen(getenv("PIDS"), "a");
      fprintf(file, "%d\\n", getpid());
      fclose(file);
      puts("still here");
      sleep(600);
    }
"""


def wait_until(condition, seconds=120):
    """The limit only stops a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return value


def read_until(stream, text):
    """Returns the first line that holds the text."""
    line = next((line for line in iter(stream.readline, "") if text in line), None)
    assert line, f"it never said {text!r}"
    return line


def heed_signals():
    """nohup and a shell's & have these ignored, in all that they start."""
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        signal.signal(number, signal.SIG_DFL)


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def children_of(pid):
    tasks = Path(f"/proc/{pid}/task").iterdir()
    return [int(child) for task in tasks for child in (task / "children").read_text().split()]


@dataclass
class Outcome:
    code: int
    stdout: str
    stderr: str
    result: dict | None

    @property
    def jobs(self):
        assert self.result, self.stderr
        return {job["name"]: job for job in self.result["jobs"]}

    @property
    def legs(self):
        assert self.result, self.stderr
        return {f"{job['name']} {job.get('arch')}": job for job in self.result["jobs"]}

    @property
    def job(self):
        (job,) = self.jobs.values()
        return job

    @property
    def statuses(self):
        return {name: job["status"] for name, job in self.jobs.items()}


class ProjectFolder:
    # Tools and a build cache for all the tests, so that gpuci's own C++ is built once.
    shared = None
    warm_python = None

    def __init__(self, base):
        self.base = base
        self.path, self.bin, self.scratch = base / "project", base / "bin", base / "scratch"
        for folder in (self.path, self.bin, self.scratch):
            folder.mkdir()
        self.result_file = base / "result.json"
        self.pid_file = base / "pids"
        # Only these tools, so that neither this machine's GPU nor its toolkit can leak in.
        tools = (self.shared or base) / "tools"
        tools.mkdir(exist_ok=True)
        for program in filter(None, map(shutil.which, TOOLS.split())):
            with contextlib.suppress(FileExistsError):
                (tools / Path(program).name).symlink_to(program)
        self.share_builds(base / "cache")
        self.env = {
            "PATH": f"{self.bin}:{tools}",
            "HOME": str(base),
            "SHELL": "/bin/sh",
            "TMPDIR": str(self.scratch),
            "GPUCI_CACHE_DIR": str(base / "cache"),
            "GPUCI_LOCK_DIR": str(self.scratch),
            "PIDS": str(self.pid_file),
            "LANG": "C.UTF-8",
            # No certificates: no real service is trusted, and no client spends time loading them.
            "SSL_CERT_DIR": str(tools),
        }
        self.command = list(COMMAND)
        self._clients = []

    def share_builds(self, cache):
        if self.shared:
            cache.mkdir()
            (cache / "builds").symlink_to(self.shared / "builds")

    def use_own_cache(self):
        (self.base / "cache/builds").unlink()
        (self.base / "cache/builds").mkdir()

    def add_tools(self, *programs):
        for program in programs:
            (self.bin / Path(program).name).symlink_to(program)

    def write(self, files):
        for name, content in files.items():
            path = self.path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, dict):
                content = json.dumps(content, indent=1)
            if isinstance(content, str):
                content = textwrap.dedent(content).encode()
            path.write_bytes(content)

    def script(self, name, body):
        path = self.bin / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        path.write_text(f"#!/bin/sh\n{textwrap.dedent(body)}\n")
        path.chmod(0o755)
        return path

    def start(self, *arguments, cwd=None, warm=False, **options):
        """`warm` is quicker, for a test that neither signals the process nor looks at it."""
        python, command = self.warm_python, self.command
        if warm and python and python.suits(self.env) and command == COMMAND and not options:
            command = python.command
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        client = subprocess.Popen(
            [*command, *map(str, arguments)],
            cwd=cwd or self.path,
            env=self.env,
            text=True,
            **pipes | options,
        )
        self._clients.append(client)
        return client

    def start_test(self, *arguments, **options):
        self.result_file.unlink(missing_ok=True)
        return self.start("test", "--json", self.result_file, *arguments, **options)

    def finish(self, client):
        stdout, stderr = client.communicate(timeout=500)
        assert "Traceback" not in (stderr or ""), stderr
        return Outcome(client.returncode, stdout, stderr, self.saved_result())

    def run(self, *arguments, **options):
        return self.finish(self.start(*arguments, warm=True, **options))

    def test(self, *arguments, **options):
        return self.finish(self.start_test(*arguments, warm=True, **options))

    def build(self, *arguments, **options):
        self.result_file.unlink(missing_ok=True)
        return self.run("build", "--json", self.result_file, *arguments, **options)

    def start_suites(self, *arguments, **options):
        self.result_file.unlink(missing_ok=True)
        return self.start("run", "--json", self.result_file, *arguments, **options)

    def run_suites(self, *arguments, **options):
        return self.finish(self.start_suites(*arguments, warm=True, **options))

    def suites(self, *suites, **config):
        """Those with no name are called s0, s1 and so on."""
        named = [{"name": f"s{number}", **suite} for number, suite in enumerate(suites)]
        self.write({"gpuci.yml": {"suites": named, **config}})

    def git(self, *arguments, cwd=None):
        who = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        command = ["git", *who, "-c", "protocol.file.allow=always", *map(str, arguments)]
        return subprocess.check_output(command, cwd=cwd or self.path, env=self.env, text=True)

    def commit(self, branch="main"):
        if not (self.path / ".git").exists():
            self.git("init", "--quiet")
        self.git("checkout", "--quiet", "-B", branch)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--message", "Change")
        return self.git("rev-parse", "HEAD").strip()

    def saved_result(self):
        return json.loads(self.result_file.read_text()) if self.result_file.exists() else None

    def lingering_pids(self):
        def both():
            pids = self.pid_file.read_text().split() if self.pid_file.exists() else []
            return len(pids) == 2 and [int(pid) for pid in pids]

        return wait_until(both)

    def leftovers(self):
        return os.listdir(self.scratch)

    def stop_clients(self):
        for client in self._clients:
            if client.poll() is None:
                client.kill()
                client.wait()
