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
_NAMES = {KEY_FILE: "key", KNOWN_HOSTS_FILE: "known_hosts"}
_HAS_PASSPHRASE = "the input `ssh-key` has a passphrase. Make a key with none."


@contextmanager
def ssh_files(folder: Path, key: str, known_hosts: str) -> Iterator[None]:
    hosts = "".join(f"{line.strip()}\n" for line in known_hosts.splitlines())
    texts = {KEY_FILE: key.strip() and tidy_key(key), KNOWN_HOSTS_FILE: hosts}
    try:
        folder.mkdir(mode=0o700)
        for variable, text in texts.items():
            if text:
                path = folder / _NAMES[variable]
                path.touch(mode=0o600)
                path.write_text(text, "utf-8")
                os.environ[variable] = str(path)
        if texts[KEY_FILE]:
            _check_key(folder / "key")
        yield
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def files_left_in(folder: Path) -> Iterator[None]:
    """Uses what a killed run has left, and then removes it."""
    for variable, name in _NAMES.items():
        if (folder / name).exists():
            os.environ[variable] = str(folder / name)
    try:
        yield
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def tidy_key(text: str) -> str:
    """ssh takes a key only with its lines as they were written, and pasting seldom keeps them."""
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
