"""What the Action does for clouds: provides Brev's command, and sweeps up after its own run."""

import asyncio
import hashlib
import io
import os
import platform
import shutil
import sys
import tarfile
from pathlib import Path

from gpuci.errors import TargetError
from gpuci.providers.leases.ledger import STATE_FOLDER, entry_folders
from gpuci.providers.leases.reaper import reap
from gpuci.providers.leases.release import NotReleased
from gpuci.results.model import RunResult

_BREV_VERSION = "0.6.327"
_BREV_RELEASES = "https://github.com/brevdev/brev-cli/releases/download"


def set_up(folder: Path) -> None:
    """The step gets its own ledger, so it never releases another job's rentals."""
    os.environ[STATE_FOLDER] = str(folder / "state")
    if token := os.environ.pop("GPUCI_BREV_TOKEN", "").strip():
        os.environ["BREV_TOKEN"] = token
    if (folder / "bin").exists():
        os.environ["PATH"] += f"{os.pathsep}{folder / 'bin'}"


def install_brev(folder: Path) -> None:
    import httpx  # it is slow to import

    if shutil.which("brev"):
        return
    base = f"{os.environ.get('GPUCI_BREV_RELEASES') or _BREV_RELEASES}/v{_BREV_VERSION}"
    arch = "arm64" if platform.machine() in ("aarch64", "arm64") else "amd64"
    name = f"brev-cli_{_BREV_VERSION}_{sys.platform}_{arch}.tar.gz"
    try:
        with httpx.Client(base_url=base, follow_redirects=True, timeout=120) as client:
            archive = client.get(name).raise_for_status().content
            sums = client.get(f"brev-cli_{_BREV_VERSION}_checksums.txt").raise_for_status().text
    except httpx.HTTPError as error:
        raise TargetError(f"Brev's CLI could not be downloaded: {error}") from None
    if f"{hashlib.sha256(archive).hexdigest()}  {name}" not in sums:
        raise TargetError(f"{name} does not match its checksum")
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        program = files.extractfile("brev")
        assert program
        (folder / "bin").mkdir()
        (folder / "bin/brev").write_bytes(program.read())
    (folder / "bin/brev").chmod(0o755)


def sweep(result: RunResult) -> None:
    """Releases the machines that a cancelled or killed run left."""
    machines = {each.name: each for target in result.targets for each in target.machines or ()}

    async def release(folder: Path) -> None:
        try:
            for resource in await reap(folder):
                print(f"Released {resource.kind} {resource.name}")
        except TargetError as error:
            if not (isinstance(error, NotReleased) and error.is_leaving):
                result.errors = list(dict.fromkeys([*(result.errors or ()), str(error)]))
            return
        if folder.name in machines:
            machines[folder.name].released = True

    async def release_all() -> None:
        await asyncio.gather(*map(release, entry_folders()))

    asyncio.run(release_all())
