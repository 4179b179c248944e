"""The shell commands around a suite's own, and a build's."""

import shlex
from collections.abc import Iterable, Sequence

from gpuci.devices.gpu import MASKS

# bash where there is one, for `source` and pipefail. Under sshd it would otherwise read ~/.bashrc.
_BEST_SHELL = (
    'command -v bash >/dev/null && exec bash --norc -o pipefail -c "$@"; '
    '(set -o pipefail) 2>/dev/null && exec sh -o pipefail -c "$@"; exec sh -c "$@"'
)
# Each job keeps its own value of these variables, whatever `setup` exports.
_NOT_CARRIED = (*MASKS, "PWD", "OLDPWD", "SHLVL")


def job_command(script: str, arguments: Sequence[str], folder: str, saved: str | None) -> list[str]:
    """`saved` is the file that the set-up left its environment in."""
    enter = f"cd {shlex.quote(folder)} || {{ echo 'Check `working_directory`.'; exit 1; }}"
    # All on the script's first line, so that the shell's errors give the right line.
    return _in_shell(f"{_restore(saved)}set -e; {enter}; {script}", arguments)


def build_command(script: str) -> list[str]:
    return _in_shell(f"set -e; {script}")


def setup_command(script: str, saver: str, saved: str, secrets: Iterable[str]) -> list[str]:
    """`saver` is native/setup.sh on the target."""
    own = " ".join([*_NOT_CARRIED, *secrets])
    start = f"gpuci_saved={shlex.quote(saved)} gpuci_own='{own}'; . {shlex.quote(saver)}; set -e"
    # setup.sh also saves from a trap on EXIT, but the user's script may replace that trap.
    return _in_shell(f"{start}; {script}\n\ngpuci_save $?")


def listing_script(script: str, listing: str) -> str:
    return f"exec >{shlex.quote(listing)}; {script}"


def interactive_command(folder: str, saved: str | None, preamble: str) -> list[str]:
    shell = "command -v bash >/dev/null && exec bash --norc -i; exec sh -i"
    return _in_shell(f"{_restore(saved)}{preamble}cd {shlex.quote(folder)}; {shell}")


def _restore(saved: str | None) -> str:
    # Read-only variables complain when they are set again.
    return f". {shlex.quote(saved)} 2>/dev/null; " if saved else ""


def _in_shell(script: str, arguments: Sequence[str] = ()) -> list[str]:
    return ["sh", "-c", _BEST_SHELL, "sh", script, "gpuci", *arguments]
