"""Turns the Action's `ssh-key` and `known-hosts` into files, for as long as the command runs."""

import os
import re
import shutil
import subprocess
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gpuci.credentials import KEY_FILE, KNOWN_HOSTS_FILE
from gpuci.errors import GpuciError

_KEY = re.compile(r"-----BEGIN ([A-Z ]*PRIVATE KEY)-----(.*?)-----END \1-----", re.DOTALL)
_HAS_PASSPHRASE = "the input `ssh-key` has a passphrase. Make a key with none."


@contextmanager
def ssh_files(folder: Path, key: str = "", known_hosts: str = "") -> Iterator[None]:
    """Files that a killed run left in the folder are used too. The folder is then removed."""
    hosts = "".join(f"{line.strip()}\n" for line in known_hosts.splitlines())
    try:
        _provide(KEY_FILE, folder / "key", key.strip() and tidy_key(key))
        _provide(KNOWN_HOSTS_FILE, folder / "known_hosts", hosts)
        if key.strip():
            _check_key(folder / "key")
        yield
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _provide(variable: str, path: Path, text: str) -> None:
    if text:
        path.parent.mkdir(mode=0o700, exist_ok=True)
        path.touch(mode=0o600)
        path.write_text(text, "utf-8")
    if path.exists():
        os.environ[variable] = str(path)


def tidy_key(text: str) -> str:
    """Restores the key's line breaks. ssh needs them, and pasting a key often loses them."""
    match = _KEY.search(text)
    if not match:
        is_public = re.search(r"\b(ssh|ecdsa)-\S+ AAAA|PUBLIC KEY", text)
        cause = "is a public key" if is_public else "is not a whole private key"
        raise GpuciError(
            f"the input `ssh-key` {cause}. Give the private key's file, from BEGIN to END."
        )
    kind, body = match.groups()
    if "Proc-Type:" in body:
        raise GpuciError(_HAS_PASSPHRASE)
    lines = textwrap.wrap(re.sub(r"\s|\\[rn]", "", body), 64)
    return "\n".join([f"-----BEGIN {kind}-----", *lines, f"-----END {kind}-----", ""])


def _check_key(path: Path) -> None:
    """ssh itself would only say that permission was denied."""
    command = ["ssh-keygen", "-y", "-P", "", "-f", str(path)]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    if b"passphrase" in done.stderr:
        raise GpuciError(_HAS_PASSPHRASE)
    if done.returncode:
        raise GpuciError("the input `ssh-key` is damaged. Store the private key's file again.")
