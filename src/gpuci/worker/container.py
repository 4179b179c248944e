"""A container that lasts for one step. The worker stays outside, and enters it for each command."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
import subprocess
import time

from . import undo
from .container_flags import (
    Devices,
    apptainer_flags,
    devices_for,
    engine_flags,
    masks_inside,
    mounts_of,
)
from .hosts import Env, Stop, Streams, newest_first
from .names import new_name
from .wire import Message

_READY = "gpuci-container-is-ready"
# It ends with its input, so the container ends even if all of gpuci is killed at once.
_KEEP_ALIVE = f"echo {_READY}; cat >/dev/null; :"
_LEAVE_SECONDS = 10


class Container:
    def __init__(self, request: Message, gpus: list[Message]) -> None:
        self._request, self._spec = request, request["container"]
        self._program, self._is_apptainer = self._spec["program"], self._spec["kind"] == "apptainer"
        self._name = new_name(time.time() + _longest_life(request))
        self._gpus = gpus or self._spec["gpus"]
        self._devices = Devices()
        self._keeper: subprocess.Popen[bytes] | None = None

    def open(self) -> Env:
        self._devices = devices = devices_for(self._gpus, self._spec)
        script = f"exec 2>&1\n{devices.check}\n{_KEEP_ALIVE}"
        env: Env | None = None
        if self._is_apptainer:
            command, env = self.enter(["sh", "-c", script], devices.env)
        else:
            flags = engine_flags(self._spec, devices, self._request["core_dumps"])
            command = [self._program, "run", "--rm", "--interactive", "--name", self._name, *flags]
            command += ["--entrypoint", "sh", self._spec["image"], "-c", script]
            self._promise(self._name, self._removal())
        self._keeper = subprocess.Popen(
            command,
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        said = self._read_until_ready()
        if not all(word in said for word in devices.expected):
            raise Stop(
                "not_started",
                f"the GPU is not visible inside the container ({_last_line(said)}). {devices.fix}",
            )
        return masks_inside(devices, said)

    def find(self, patterns: list[str], env: Env) -> str:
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
        request, secrets = self._request, self._request["secrets"]
        cwd = os.path.abspath(request["cwd"])
        if request["on_path"]:
            folder = os.path.dirname(request["on_path"])
            command = ["sh", "-c", 'PATH=$0:$PATH; exec "$@"', folder, *command]
        if self._is_apptainer:
            flags = [*apptainer_flags(self._spec, self._devices), "--pwd", cwd]
            passed = {f"APPTAINERENV_{name}": value for name, value in {**env, **secrets}.items()}
            command = [self._program, "exec", *flags, self._spec["image"], *command]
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

    def keep(self) -> None:
        image = self._spec["keep_as"]
        self._promise(image, [self._program, "rmi", "--force", image])
        done = subprocess.run([self._program, "commit", self._name, image], capture_output=True)
        if done.returncode:
            cause = _last_line(done.stderr.decode(errors="replace"))
            raise Stop("not_started", f"the container could not be saved ({cause})")

    def close(self) -> None:
        if not self._keeper:
            return
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._keeper.communicate(timeout=_LEAVE_SECONDS)
        # --rm has seen to it, unless the engine was killed along with the job.
        if not self._is_apptainer and not undo.carry_out([self._removal()]):
            undo.forget(self._name)

    def _read_until_ready(self) -> str:
        assert self._keeper
        assert self._keeper.stdout
        said = ""
        for line in self._keeper.stdout:
            if _READY.encode() in line:
                return said
            said = said[-10_000:] + line.decode(errors="replace")
        raise Stop("not_started", f"the container did not start ({_last_line(said)})")

    def _removal(self) -> list[str]:
        at_once = ["--time", "0", "--ignore"] if self._spec["kind"] == "podman" else []
        return [self._program, "rm", "--force", "--volumes", *at_once, self._name]

    def _promise(self, name: str, command: list[str]) -> None:
        with contextlib.suppress(OSError):  # a read-only home folder must not stop a run
            undo.record(name, [command])


def _longest_life(request: Message) -> float:
    """A held job lasts for as long as someone uses its shell."""
    is_held = request["suite"] and request["suite"]["hold"]
    return float(request["timeout"] + (7 * 24 * 3600 if is_held else 3600))


def _last_line(text: str) -> str:
    lines = [line for line in text.splitlines() if line.strip() and "--help'" not in line]
    return lines[-1][:500] if lines else "it said nothing"


def _shell_pattern(pattern: str) -> str:
    """Quotes all but its variables, its stars and a leading ~."""
    parts = re.split(r"(\$\w+|\*|^~/)", pattern)
    word = "".join(part if n % 2 else part and shlex.quote(part) for n, part in enumerate(parts))
    # With $CUDA_HOME unset, $CUDA_HOME/bin/nvcc must not mean /bin/nvcc.
    return re.sub(r"^\$(\w+)", r'"${\1:-/unset}"', word)
