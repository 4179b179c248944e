"""A process that outlasts a killed gpuci for just long enough to release its machine."""

import asyncio
import contextlib
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from gpuci.providers.leases.ledger import Entry
from gpuci.providers.leases.provider import Thing
from gpuci.providers.leases.release import release_entry
from gpuci.providers.registry import site_for
from gpuci.util.waiting import polls


@contextlib.contextmanager
def reaper_for(entry: Entry) -> Iterator[Callable[[], None]]:
    """Gives a way to dismiss it. It is only a shell until its input closes, however we die."""
    reap = [sys.executable, "-P", "-m", __name__, str(entry.folder)]
    process = subprocess.Popen(
        ["/bin/sh", "-c", 'read -r _; exec "$@"', "gpuci-reaper", *reap],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )

    def dismiss() -> None:
        process.kill()
        process.wait()

    assert process.stdin
    with process.stdin:
        yield dismiss


async def reap(folder: Path) -> list[Thing]:
    """Waits for whoever has this entry to let go, then releases what it still names."""
    async for _ in polls():
        with contextlib.suppress(BlockingIOError):
            entry = Entry.take_over(folder)
            break
    if not entry:
        return []
    with contextlib.closing(entry):
        site = site_for(entry.record.target, entry.private_folder)
        try:
            return await release_entry(site, entry)
        finally:
            await site.close()


if __name__ == "__main__":
    asyncio.run(reap(Path(sys.argv[1])))
