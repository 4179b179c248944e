"""A container that lasts for one step. The worker stays outside, and enters it for each command."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
import subprocess
import time
from typing import Sequence

from . import undo
from .container_flags import Devices, apptainer_flags, devices_for, engine_flags, mounts_of
from .hosts import Env, ExecutionHost, Stop, Streams, newest_first
from .names import new_name
from .protocol import ContainerSpec, Step
from .wire import Message

_READY = "gpuci-container-is-ready"
# This ends when its input closes, so the container ends even if all of gpuci is killed at once.
_KEEP_ALIVE = f"echo {_READY}; cat >/dev/null; :"
_EXIT_SECONDS = 10


class Container(ExecutionHost):
    def __init__(self, step: Step, spec: ContainerSpec, gpus: list[Message]) -> None:
        super().__init__(step)
        self._spec = spec
        self._program, self._is_apptainer = spec.program, spec.kind == "apptainer"
        # A held job lasts for as long as someone uses its shell.
        grace = 7 * 24 * 3600 if step.suite and step.suite.hold else 3600
        self._name = new_name(time.time() + step.timeout + grace)
        self._gpus = gpus or list(spec.gpus)
        self._devices = Devices()
        self._main_process: subprocess.Popen[bytes] | None = None

    def open(self) -> Env:
        self._devices = devices = devices_for(self._gpus, self._spec)
        script = f"exec 2>&1\n{devices.check}\n{_KEEP_ALIVE}"
        env: Env | None = None
        if self._is_apptainer:
            command, env = self.enter(["sh", "-c", script], devices.env)
        else:
            flags = engine_flags(self._spec, devices, self._step.core_dumps)
            command = [self._program, "run", "--rm", "--interactive", "--name", self._name, *flags]
            command += ["--entrypoint", "sh", self._spec.image, "-c", script]
            self._record_undo(self._name, self._removal())
        self._main_process = subprocess.Popen(
            command,
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        output = self._read_until_ready()
        if not all(word in output for word in devices.expected):
            cause = f"the GPU is not visible inside the container ({_last_line(output)})"
            raise Stop("not_started", f"{cause}. {devices.fix}")
        return devices.masks_inside(output)

    def find(self, patterns: Sequence[str], env: Env) -> str:
        for_each = 'for name in %s; do command -v "$name"; done; echo'
        script = "\n".join(for_each % _shell_pattern(pattern) for pattern in patterns)
        command, env = self.enter(["sh", "-c", script], env)
        done = subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True)
        if matches := os.fsdecode(done.stdout).strip().partition("\n\n")[0].splitlines():
            return newest_first(matches)[0]
        raise Stop("not_found")

    def enter(
        self, command: list[str], env: Env, streams: Streams = "joined"
    ) -> tuple[list[str], Env]:
        step, secrets = self._step, self._step.secrets
        cwd = os.path.abspath(step.cwd)
        if step.on_path:
            folder = os.path.dirname(step.on_path)
            command = ["sh", "-c", 'PATH=$0:$PATH; exec "$@"', folder, *command]
        if self._is_apptainer:
            flags = [*apptainer_flags(self._spec, self._devices), "--pwd", cwd]
            passed = {f"APPTAINERENV_{name}": value for name, value in {**env, **secrets}.items()}
            command = [self._program, "exec", *flags, self._spec.image, *command]
            return command, {**os.environ, **passed}
        if streams == "joined":  # an engine relays the two apart, and loses their order
            command = ["sh", "-c", 'exec "$@" 2>&1', "sh", *command]
        flags = ["--interactive", "--workdir", cwd, *(["--tty"] if streams == "terminal" else [])]
        # Given a name alone, the engine takes the value from its own environment.
        for variable in (*(f"{name}={value}" for name, value in env.items()), *secrets):
            flags += ["--env", variable]
        return [self._program, "exec", *flags, self._name, *command], {**os.environ, **secrets}

    def folders(self) -> list[str]:
        home = [os.path.expanduser("~")] if self._is_apptainer else []
        return [*home, *(mount.partition(":")[0] for mount in mounts_of(self._spec))]

    def save_as(self, image: str) -> None:
        self._record_undo(image, [self._program, "rmi", "--force", image])
        done = subprocess.run([self._program, "commit", self._name, image], capture_output=True)
        if done.returncode:
            cause = _last_line(done.stderr.decode(errors="replace"))
            raise Stop("not_started", f"the container could not be saved ({cause})")

    def close(self) -> None:
        if not self._main_process:
            return
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._main_process.communicate(timeout=_EXIT_SECONDS)
        # --rm has removed the container, unless the engine was killed along with the job.
        if not self._is_apptainer and not undo.run_commands([self._removal()]):
            undo.forget(self._name)

    def _read_until_ready(self) -> str:
        assert self._main_process and self._main_process.stdout
        output = ""
        for line in self._main_process.stdout:
            if _READY.encode() in line:
                return output
            output = output[-10_000:] + line.decode(errors="replace")
        raise Stop("not_started", f"the container did not start ({_last_line(output)})")

    def _removal(self) -> list[str]:
        at_once = ["--time", "0", "--ignore"] if self._spec.kind == "podman" else []
        return [self._program, "rm", "--force", "--volumes", *at_once, self._name]

    def _record_undo(self, name: str, command: list[str]) -> None:
        with contextlib.suppress(OSError):  # a read-only home folder must not stop a run
            undo.record(name, [command])


def _last_line(text: str) -> str:
    lines = [line for line in text.splitlines() if line.strip() and "--help'" not in line]
    return lines[-1][:500] if lines else "it said nothing"


def _shell_pattern(pattern: str) -> str:
    """Quotes the pattern, except for its variables, its stars and a leading ~."""
    parts = re.split(r"(\$\w+|\*|^~/)", pattern)
    word = "".join(part if n % 2 else part and shlex.quote(part) for n, part in enumerate(parts))
    # With $CUDA_HOME unset, $CUDA_HOME/bin/nvcc must not mean /bin/nvcc.
    return re.sub(r"^\$(\w+)", r'"${\1:-/unset}"', word)
