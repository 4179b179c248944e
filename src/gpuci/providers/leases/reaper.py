"""A process that outlasts a killed gpuci for just long enough to release its machine."""

import asyncio
import contextlib
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from gpuci.providers.leases.ledger import Entry, Resource
from gpuci.providers.leases.provider import provider_for
from gpuci.providers.leases.release import release_entry
from gpuci.util.waiting import polls


@contextlib.contextmanager
def reaper_for(entry: Entry) -> Iterator[Callable[[], None]]:
    """Starts the reaper, and yields a function that dismisses it.

    The reaper is only a waiting shell until its input closes, which happens however gpuci dies.
    """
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


async def reap(folder: Path) -> list[Resource]:
    """Waits until the entry is unlocked, then releases the resources that it still names."""
    async for _ in polls():
        with contextlib.suppress(BlockingIOError):
            entry = Entry.take_over(folder)
            break
    if not entry:
        return []
    with contextlib.closing(entry):
        provider = provider_for(entry.record.target, entry.private_folder)
        async with contextlib.aclosing(provider):
            return await release_entry(provider, entry)


if __name__ == "__main__":
    asyncio.run(reap(Path(sys.argv[1])))
