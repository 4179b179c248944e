"""SSH to a rented machine, with a key and a known-hosts file that are removed afterwards."""

import re
import shlex
from pathlib import Path

from gpuci.config.targets import SshTarget
from gpuci.errors import TargetError
from gpuci.providers import ssh
from gpuci.providers.commands import run_command
from gpuci.providers.errors import NotReachable
from gpuci.providers.leases.provider import Provider, State

_INSTALL = "Install the OpenSSH client."
_KEY_FILE = "key"
# The provider chooses these, and ssh must not take one for an option.
_LOGIN_WORD = re.compile(r"\w[\w.:-]*")


class RentedMachine(ssh.Ssh):
    def explain(self, errors: str) -> str | None:
        """Leaves out the usual advice about `host` and `key`, which the user did not choose."""
        return ssh.explain_python(self.target.python, errors)


async def make_key(provider: Provider) -> str:
    """Returns the public key."""
    path = provider.folder / _KEY_FILE
    command = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "gpuci", "-f", str(path)]
    if (done := await run_command(command, None, install=_INSTALL)).code:
        raise TargetError(f"ssh-keygen failed: {done.message}")
    return path.with_suffix(".pub").read_text().strip()


async def log_in(
    provider: Provider,
    name: str,
    state: State,
    *,
    config: Path | None = None,
    first: str = "true",
    preamble: str = "",
) -> RentedMachine:
    """Tests the login by running `first`. `config` is an ssh config that the provider wrote."""
    if not (_LOGIN_WORD.fullmatch(state.host) and _LOGIN_WORD.fullmatch(state.user or "root")):
        raise NotReachable("it has no address")
    # A machine may make itself a new host key as it boots.
    (known_hosts := provider.folder / "known_hosts").unlink(missing_ok=True)
    options = ["-F", str(config)] if config else []
    options += ssh.as_options(
        ssh.known_hosts_option(str(known_hosts)),
        *("GlobalKnownHostsFile=/dev/null", "StrictHostKeyChecking=accept-new"),
        *("ControlPath=none", "AddKeysToAgent=no"),
    )
    key = provider.folder / _KEY_FILE
    target = SshTarget.model_construct(
        name=name,
        host=state.host,
        port=state.port,
        user=state.user,
        key=str(key) if key.exists() else None,
        python=provider.target.python,
    )
    login = await ssh.reach(target, options)
    if (done := await run_command([*login.command, first], provider.answer_seconds)).code:
        errors = re.sub("Warning: Permanently added .*", "", done.errors)
        raise NotReachable(f"up, and waiting for SSH ({done._replace(errors=errors).message})")
    return RentedMachine(target, login.login, login.command, name=name, preamble=preamble)


def timer_script(python: str, seconds: int, preamble: str, arguments: str) -> str:
    """Shell text that leaves self_end.py waiting on the machine."""
    source = Path(__file__).with_name("self_end.py").read_text("utf-8")
    program = f"{ssh.shell_word(python)} -I -c {shlex.quote(source)}"
    script = f"sleep {seconds}; {preamble}exec {program} {arguments}"
    return f"nohup sh -c {shlex.quote(script)} </dev/null >/dev/null 2>&1 &"
