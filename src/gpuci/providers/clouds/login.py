"""SSH to a rented machine. Its key and its known hosts last no longer than it does."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gpuci.config.targets import SshTarget
from gpuci.errors import TargetError
from gpuci.providers import ssh
from gpuci.providers.commands import run_command
from gpuci.providers.leases.provider import NotYet, Site, State

_INSTALL = "Install the OpenSSH client."
# The provider chooses these, and ssh must not take one for an option.
_LOGIN_WORD = re.compile(r"\w[\w.:-]*")


@dataclass(frozen=True)
class Rented:
    name: str
    login: ssh.Ssh
    # Shell commands that give a login the environment of the machine's image.
    preamble: str

    shares_files = False
    is_pinned = None

    def python_command(self, arguments: Sequence[str]) -> list[str]:
        *command, line = self.login.python_command(arguments)
        return [*command, self.preamble + line]

    def terminal_command(self, program: str) -> str:
        return self.login.terminal_command(program)

    def bundled(self, program: str) -> list[str]:
        return []

    def explain(self, errors: str) -> str | None:
        return ssh.explain_python(self.login.target.python, errors)


async def make_key(site: Site) -> str:
    """Returns its public half."""
    path = _key_path(site)
    command = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "gpuci", "-f", str(path)]
    if (done := await run_command(command, None, install=_INSTALL)).code:
        raise TargetError(f"ssh-keygen failed: {done.said}")
    return path.with_suffix(".pub").read_text().strip()


async def log_in(
    site: Site,
    name: str,
    state: State,
    *,
    config: Path | None = None,
    first: str = "true",
    preamble: str = "",
) -> Rented:
    """Proves that it works by running `first`. `config` is the provider's own, for ssh."""
    if not (_LOGIN_WORD.fullmatch(state.host) and _LOGIN_WORD.fullmatch(state.user or "root")):
        raise NotYet("it has no address")
    # A machine may make itself a new host key as it boots.
    (known_hosts := site.folder / "known_hosts").unlink(missing_ok=True)
    options = ["-F", str(config)] if config else []
    options += ssh.as_options(
        ssh.known_hosts_option(str(known_hosts)),
        *("GlobalKnownHostsFile=/dev/null", "StrictHostKeyChecking=accept-new"),
        *("ControlPath=none", "AddKeysToAgent=no"),
    )
    key = str(_key_path(site)) if _key_path(site).exists() else None
    target = SshTarget.model_construct(
        name=name,
        host=state.host,
        port=state.port,
        user=state.user,
        key=key,
        python=site.target.python,
    )
    login = await ssh.reach(target, options)
    if (done := await run_command([*login.command, first], site.answer_seconds)).code:
        errors = re.sub("Warning: Permanently added .*", "", done.errors)
        raise NotYet(f"up, and waiting for SSH ({done._replace(errors=errors).said})")
    return Rented(name, login, preamble)


def timer_script(python: str, seconds: int, preamble: str, arguments: str) -> str:
    """Shell text that leaves self_end.py waiting on the machine."""
    source = Path(__file__).with_name("self_end.py").read_text("utf-8")
    program = f"{ssh.shell_word(python)} -I -c {shlex.quote(source)}"
    script = f"sleep {seconds}; {preamble}exec {program} {arguments}"
    return f"nohup sh -c {shlex.quote(script)} </dev/null >/dev/null 2>&1 &"


def _key_path(site: Site) -> Path:
    return site.folder / "key"
