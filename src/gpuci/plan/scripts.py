"""The shell commands around a suite's own."""

import shlex
from collections.abc import Iterable, Sequence

from gpuci.devices.gpu import MASKS

# bash where there is one, for `source` and pipefail. Under sshd it would otherwise read ~/.bashrc.
_BEST_SHELL = (
    'command -v bash >/dev/null && exec bash --norc -o pipefail -c "$@"; '
    '(set -o pipefail) 2>/dev/null && exec sh -o pipefail -c "$@"; exec sh -c "$@"'
)
# These belong to one job or one shell, so the set-up's own must not reach later jobs.
_NOT_CARRIED = (
    *MASKS,
    *("GPUCI_OUTPUT", "GPUCI_PORT", "GPUCI_GPUS", "GPUCI_EXEC", "GPUCI_LOCK_DIR", "GPUCI_ATTEMPT"),
    *("PWD", "OLDPWD", "SHLVL", "HOSTNAME", "TERM"),
)


def job_command(script: str, arguments: Sequence[str], folder: str, saved: str | None) -> list[str]:
    """`saved` is the file that the set-up left its environment in."""
    # All on the script's first line, so that the shell's errors give the right line.
    return _in_shell(f"{_restore(saved)}set -e; cd {shlex.quote(folder)}; {script}", arguments)


def setup_command(script: str, saved: str, secrets: Iterable[str]) -> list[str]:
    names, file = " ".join([*_NOT_CARRIED, *secrets]), shlex.quote(saved)
    save = f'gpuci_save() {{ set +x; unset {names}; export -p >{file}; exit "$1"; }}'
    # Twice, since the script may exit early, or set a trap of its own.
    start = f": >{file}; {save}; trap 'gpuci_save $?' EXIT; set -e"
    return _in_shell(f"{start}; {script}\n\ngpuci_save $?")


def listing_script(script: str, listing: str) -> str:
    return f"exec >{shlex.quote(listing)}; {script}"


def interactive_command(folder: str, saved: str | None) -> list[str]:
    shell = "command -v bash >/dev/null && exec bash --norc -i; exec sh -i"
    return _in_shell(f"{_restore(saved)}cd {shlex.quote(folder)}; {shell}")


def _restore(saved: str | None) -> str:
    # Read-only variables complain when they are set again.
    return f". {shlex.quote(saved)} 2>/dev/null; " if saved else ""


def _in_shell(script: str, arguments: Sequence[str] = ()) -> list[str]:
    return ["sh", "-c", _BEST_SHELL, "sh", script, "gpuci", *arguments]
