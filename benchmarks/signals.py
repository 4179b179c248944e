"""Sends one signal to one process of each of many runs, and looks for what is left.

The process, the signal and the moment are drawn from a seed. Half of the runs go through a real
sshd. It exits with 1 if any leaves a process or a folder, or is green without having passed.
"""

import argparse
import contextlib
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from gpuci.worker.processes import adopt_orphans
from support.components import require
from support.project import ProjectFolder, children_of, heed_signals, is_alive
from support.sshd import Sshd

# Those that are met most often are drawn most often.
SIGNALS = ["KILL"] * 4 + ["TERM"] * 2 + ["INT", "HUP", "QUIT", "ALRM", "USR1"]
PATIENCE_SECONDS = 90
# It leaves a daemon, and enough files for the clean-up to take a while.
MESS = """
    setsid sleep 600 >/dev/null 2>&1 &
    for n in {1..300}; do : > "$TMPDIR/$GPUCI_SUITE-$n"; done
    sleep 0.1
"""
SUITES = {
    "passes": {"run": f'{MESS} : > "$ENDED"'},
    "fails": {"run": f'{MESS} cp failed.xml "$GPUCI_OUTPUT"', "junit": "$GPUCI_OUTPUT/failed.xml"},
    "slower": {"run": 'cp time.json "$GPUCI_OUTPUT"', "metrics": "$GPUCI_OUTPUT/time.json"},
}


class Trials:
    def __init__(self, project: ProjectFolder, sshd: Sshd) -> None:
        self._project, self._sshd, self._ended = project, sshd, project.base / "ended"
        project.add_tools(*map(require, ("bash", "setsid", "cp")))
        project.env |= {"TOKEN": "made-up-value"}
        shared = {
            "secrets": "TOKEN",
            "setup": 'export AUTH="Bearer $TOKEN"',
            "env": {"ENDED": str(self._ended)},
        }
        project.suites(
            *({"name": name, **shared, **suite} for name, suite in SUITES.items()),
            targets=[{"name": "local", "provider": "local", "device": "cpu"}, sshd.target()],
        )
        failed = '<testsuite><testcase name="a"><failure/></testcase></testsuite>'
        project.write({"failed.xml": failed})
        self._write_time(1)
        project.commit()
        self._write_time(10)
        self._seconds = {
            (target, suite): self._time(target, suite)
            for target in ("local", "remote")
            for suite in SUITES
        }

    def one(self, target: str, draw: random.Random) -> tuple[str, list[str]] | None:
        """Who was signalled, and what went wrong. None if the run ended first."""
        suite = draw.choices(list(SUITES), [5, 4, 1])[0]
        name, moment, which = draw.choice(SIGNALS), draw.random(), draw.random()
        client = self._start(target, suite)
        # Python's start-up would otherwise get most of them.
        while moment > 0.05 and client.poll() is None and len(self._processes()) < 2:
            time.sleep(0.002)
        time.sleep(moment * self._seconds[target, suite])
        role = None
        with contextlib.suppress(IndexError, OSError):
            pids = self._processes()
            pid = pids[int(which * len(pids))]
            kind = "client" if pid == client.pid else _role(pid)
            os.kill(pid, signal.Signals[f"SIG{name}"])
            role = kind
        faults = [f"{suite}, SIG{name} to {role}: {each}" for each in self._faults(client, suite)]
        return (str(role), faults) if role or faults else None

    def _write_time(self, value: int) -> None:
        self._project.write(
            {"time.json": {"metrics": [{"name": "a", "value": value, "unit": "s"}]}}
        )

    def _start(self, target: str, suite: str) -> subprocess.Popen[str]:
        self._ended.unlink(missing_ok=True)
        base = ["--base", "main"] if suite == "slower" else []
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        return self._project.start_suites(suite, "-t", target, *base, **quiet)

    def _time(self, target: str, suite: str) -> float:
        """Of a run that is left alone, from its first child to its end."""
        client = self._start(target, suite)
        while client.poll() is None and len(self._processes()) < 2:
            time.sleep(0.002)
        started = time.monotonic()
        client.wait()
        (job,) = self._project.saved_result()["jobs"]
        assert job["status"] == ("pass" if suite == "passes" else "fail"), job
        return time.monotonic() - started

    def _faults(self, client: subprocess.Popen[str], suite: str) -> Iterator[str]:
        gives_up = time.monotonic() + PATIENCE_SECONDS
        # One look can miss a process that passes to a new parent just then.
        while (left := self._processes() or self._processes()) and time.monotonic() < gives_up:
            time.sleep(0.02)
        for pid in left:
            yield f"a process is left: {_role(pid)}"
            os.kill(pid, signal.SIGKILL)
        is_green = client.wait() == 0 or (self._project.saved_result() or {}).get("passed")
        if is_green and not (suite == "passes" and self._ended.exists()):
            yield "a false pass"
        for pid in set(children_of(os.getpid())) - {self._sshd.process.pid}:
            os.waitpid(pid, 0)
        for name in self._project.leftovers():
            yield f"{name} is left"
            subprocess.run(["rm", "-rf", self._project.scratch / name], check=True)

    def _processes(self) -> list[int]:
        """All that runs have started, since orphans come to this process."""
        found = children_of(os.getpid())
        for pid in found:
            with contextlib.suppress(OSError):
                found += children_of(pid)
        return [pid for pid in found if pid != self._sshd.process.pid and is_alive(pid)]


def _role(pid: int) -> str:
    name = Path(f"/proc/{pid}/comm").read_text().strip()
    return "worker" if name.startswith("python") else name


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--signals", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    asked = parser.parse_args()
    adopt_orphans()
    heed_signals()
    draw, roles, faulty = random.Random(asked.seed), Counter[str](), 0
    with tempfile.TemporaryDirectory() as folder:
        project = ProjectFolder(Path(folder))
        with Sshd(Path(folder, "sshd"), project) as sshd:
            trials = Trials(project, sshd)
            while roles.total() < asked.signals:
                target = ("local", "remote")[roles.total() % 2]
                if outcome := trials.one(target, draw):
                    role, faults = outcome
                    roles[role] += 1
                    faulty += bool(faults)
                    for fault in faults:
                        print(f"{target}, {fault}", flush=True)
    print(", ".join(f"{count} to {role}" for role, count in roles.most_common()))
    print(f"{faulty} of {asked.signals} signals left a process, a folder or a false pass")
    return not faulty


if __name__ == "__main__":
    sys.exit(not main())
