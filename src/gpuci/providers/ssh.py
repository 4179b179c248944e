"""A machine reached with OpenSSH, so that ~/.ssh/config, agents and certificates work."""

import asyncio
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass

from gpuci.config.targets import SshTarget
from gpuci.credentials import KEY_FILE, KNOWN_HOSTS_FILE
from gpuci.errors import TargetError
from gpuci.providers.transport import Transport

_OPTIONS = (
    "BatchMode=yes",
    "ConnectTimeout=20",
    "ServerAliveInterval=10",
    "ServerAliveCountMax=3",
    "ForwardAgent=no",
    "ForwardX11=no",
    "ClearAllForwardings=yes",
    "RemoteCommand=none",
    # An existing master is used, but a new one would outlive the run.
    "ControlMaster=no",
)
_ACCEPT_NEW = "StrictHostKeyChecking=accept-new"
_MOST_JUMPS = 8
_PINNED_ALIAS = "gpuci-pinned-host"
_INSTALL_PYTHON = "Install Python 3.8 or newer there, or give its path as `python`."
# A fix for each message that ssh may print, the most specific first.
_FIXES = {
    r"No \S+ host key is known.*": "Save the host's key with `ssh-keyscan`, or correct `host_key`.",
    r"Permissions \d+ for .* are too open": "Run `chmod 600` on the key.",
    r"Load key .*": "`key` must be a private key with no passphrase; else load it with `ssh-add`.",
    r"\S+ Permission denied \(.*\)": (
        "Check `user` and `key`, and that the public key is in ~/.ssh/authorized_keys there. "
        "A key with a passphrase must be in ssh-agent."
    ),
    r"Could not resolve hostname .*": "Check `host`.",
    r"connect (to host .*|failed.*)": (
        "Check `host` and `port`, that sshd is running, and that no firewall is in the way."
    ),
    r"Connection timed out.*": "Check that the machine is up, and that `port` is its SSH port.",
}


@dataclass(frozen=True)
class Ssh(Transport):
    target: SshTarget
    login: list[str]
    command: list[str]
    is_pinned: bool | None = None
    name: str | None = None
    # Shell commands that run before Python, such as to load an image's environment.
    preamble: str = ""

    def python_command(self, arguments: Sequence[str]) -> list[str]:
        python = f"{shell_word(self.target.python)} {shlex.join(arguments)}"
        return [*self.command, f"{self.preamble}exec {python}"]

    def terminal_command(self, program: str, *arguments: str) -> str:
        line = shlex.join([program, *arguments])
        return shlex.join(["ssh", "-t", *self.login, self.target.host, line])

    def explain(self, errors: str) -> str | None:
        host, key = self.target.host, self.target.key
        changed = re.search(r"Host key for (\S+) has changed", errors)
        if changed and changed[1] == _PINNED_ALIAS:
            return (
                f"the key of {host} is not the one in `host_key`. "
                "If it was replaced on purpose, update `host_key`."
            )
        if os.environ.get(KNOWN_HOSTS_FILE) and "Host key verification failed" in errors:
            return (
                f"the key of {host} is not among the known hosts that this run was given. "
                "Give it the lines that `ssh-keyscan -p PORT HOST` prints."
            )
        if changed:
            return (
                f"the host key of {changed[1]} has changed, so gpuci did not log in. If it was "
                f"replaced on purpose, run: ssh-keygen -R {shlex.quote(changed[1])}"
            )
        if re.search(r'Load key ".*\.pub"', errors):
            return f"{key} is a public key. Give `key` the private one, without the .pub."
        for pattern, fix in _FIXES.items():
            if found := re.search(pattern, errors):
                return f"{found[0].strip().rstrip('.')}. {fix}"
        return explain_python(self.target.python, errors)


async def reach(target: SshTarget, options: Sequence[str] = ()) -> Ssh:
    """`options` are more arguments for ssh. They take precedence over all others."""
    if not shutil.which("ssh"):
        raise TargetError("there is no `ssh` on this machine. Install the OpenSSH client.")
    login = [*options, *_login_arguments(target)]
    arguments = ["-T", *login, *_pinning_arguments(target)]
    command = await asyncio.to_thread(_ssh_command, arguments, target.host, _MOST_JUMPS)
    return Ssh(target, login, command, is_pinned=_ACCEPT_NEW not in command)


def shell_word(program: str) -> str:
    """Quotes a path for a shell, except for a leading ~."""
    return "~/" + shlex.quote(program[2:]) if program.startswith("~/") else shlex.quote(program)


def known_hosts_option(path: str) -> str:
    return f'UserKnownHostsFile="{path.replace("%", "%%")}"'


def explain_python(python: str, errors: str) -> str | None:
    missing = rf"{re.escape(os.path.basename(python))}: (not found|No such|.ommand not).*"
    found = re.search(f"gpuci needs Python.*|{missing}", errors)
    return found and f"{found[0].strip().rstrip('.')}. {_INSTALL_PYTHON}"


def _login_arguments(target: SshTarget) -> list[str]:
    """Only what the config sets, so that ~/.ssh/config decides the rest."""
    arguments = ["-l", target.user] if target.user else []
    if target.port:
        arguments += ["-p", str(target.port)]
    if target.key and os.path.isfile(target.key):
        arguments += ["-i", target.key, "-o", "IdentitiesOnly=yes"]
    # In CI, `key` is often a path on its author's machine.
    elif target.key and not os.environ.get(KEY_FILE):
        in_action = ", or give the Action `ssh-key`" if os.environ.get("GITHUB_ACTIONS") else ""
        raise TargetError(f"the key file {target.key} does not exist. Correct `key`{in_action}.")
    return arguments


def _arguments_from_environment() -> list[str]:
    """The key and known hosts that a CI job gives. They apply to jump hosts too."""
    key, known_hosts = (os.environ.get(name) for name in (KEY_FILE, KNOWN_HOSTS_FILE))
    for name, path in ((KEY_FILE, key), (KNOWN_HOSTS_FILE, known_hosts)):
        if path and not os.path.isfile(path):  # never shown: it may be the key itself
            raise TargetError(f"{name} does not name a file. Set it to a path.")
    arguments = ["-i", key] if key else []
    if known_hosts:
        arguments += as_options(
            known_hosts_option(known_hosts), "StrictHostKeyChecking=yes", "UpdateHostKeys=no"
        )
    return arguments


def _pinning_arguments(target: SshTarget) -> list[str]:
    if not target.host_key:
        return []
    # A command and not a file, so that there is nothing to clean up.
    return as_options(
        f"KnownHostsCommand=/bin/echo {_PINNED_ALIAS} {target.host_key}",
        f"HostKeyAlias={_PINNED_ALIAS}",
        "StrictHostKeyChecking=yes",
        "UserKnownHostsFile=/dev/null",
        "GlobalKnownHostsFile=/dev/null",
        "UpdateHostKeys=no",
        "ControlPath=none",
    )


def as_options(*options: str) -> list[str]:
    return [word for option in options for word in ("-o", option)]


def _ssh_command(arguments: list[str], host: str, jumps_left: int, via: str = "") -> list[str]:
    arguments = [*arguments, *_arguments_from_environment()]
    settings = _settings(arguments, host)
    options = list(_OPTIONS)
    if settings.get("stricthostkeychecking") != "true":
        options.append(_ACCEPT_NEW)
    # ssh does not pass options on to a ProxyJump host, where it would then stop to ask questions.
    if jumps := via or settings.get("proxyjump"):
        if not jumps_left:
            raise TargetError(f"ProxyJump for {host} goes round in a circle. Check ~/.ssh/config.")
        earlier, _, last = jumps.rpartition(",")
        forward = ["-W", f"[{settings['hostname']}]:{settings['port']}"]
        address = f"ssh://{last.removeprefix('ssh://')}"
        jump = _ssh_command(forward, address, jumps_left - 1, earlier)
        options.append("ProxyCommand=" + shlex.join(jump).replace("%", "%%"))
    return ["ssh", *arguments, *as_options(*options), "--", host]


def _settings(arguments: list[str], host: str) -> dict[str, str]:
    """What ssh would do for this host, after reading every config."""
    command = ["ssh", "-G", *arguments, "--", host]
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=20
        )
    except subprocess.TimeoutExpired:
        raise TargetError(f"`ssh -G {host}` did not finish. Check ~/.ssh/config.") from None
    if done.returncode:
        raise TargetError(f"ssh refused its settings: {done.stderr}")
    return dict(line.partition(" ")[::2] for line in done.stdout.splitlines())
