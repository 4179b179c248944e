"""Each job's full output, kept on disk so that its size costs no memory."""

import contextlib
import re
import shlex
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from gpuci.errors import GpuciError
from gpuci.results.readers.running_tests import without_marks
from gpuci.util.folders import cache_folder
from gpuci.util.text import to_bytes

_KEPT_RUNS = 20
# A younger folder may belong to a run that is still going.
_KEPT_SECONDS = 3600
_TAIL_LINES = 20
_TAIL_BYTES = 4 << 10
_BLOCK_BYTES = 1 << 20
_TEXT_BLOCKS = 8


def new_log_folder(chosen: Path | None = None) -> Path:
    """The folder that the user chose, or a new one in the cache, where old ones are removed."""
    try:
        if not chosen:
            return _new_folder_in_cache()
        chosen.mkdir(parents=True, exist_ok=True)
        return chosen.resolve()
    except OSError as error:
        fix = "Change --log-dir" if chosen else "Set GPUCI_CACHE_DIR to a folder that you can write"
        raise GpuciError(f"logs cannot go in {error.filename}: {error.strerror}. {fix}.") from None


def _new_folder_in_cache() -> Path:
    parent = cache_folder() / "logs"
    parent.mkdir(parents=True, exist_ok=True)
    for old in sorted(parent.glob("run-*"))[:-_KEPT_RUNS]:
        with contextlib.suppress(OSError):
            if time.time() - old.stat().st_mtime > _KEPT_SECONDS:
                shutil.rmtree(old)
    return Path(tempfile.mkdtemp(prefix=time.strftime("run-%Y%m%d-%H%M%S-"), dir=parent))


@dataclass(frozen=True)
class Output:
    """The part of a log that one step printed."""

    path: Path
    start: int
    end: int

    def blocks(self) -> Iterator[str]:
        """Pieces that end at a line's end, unless the line is very long."""
        with self.path.open("rb") as file:
            file.seek(self.start)
            while (left := self.end - file.tell()) > 0 and (
                block := file.read(min(left, _BLOCK_BYTES))
            ):
                block += file.readline(min(left - len(block), _BLOCK_BYTES))
                yield block.decode(errors="replace").replace("\r\n", "\n")

    def text(self) -> str:
        """The first few megabytes. Only a runaway compiler prints more."""
        return "".join(islice(self.blocks(), _TEXT_BLOCKS)) if self.end > self.start else ""

    def tail(self) -> str:
        # Far more than is kept, since the runtime's marks may fill it.
        start = max(self.start, self.end - _BLOCK_BYTES)
        text = without_marks(Output(self.path, start, self.end).text())
        last = text.encode()[-_TAIL_BYTES:].decode(errors="ignore")
        return "\n".join(last.rstrip().split("\n")[-_TAIL_LINES:])


class JobLog:
    def __init__(self, folder: Path, number: int, name: str) -> None:
        short = re.sub(r"[^:]*/", "", name)
        name = re.sub(r"[^A-Za-z0-9._@-]", "_", short)[:100]
        self.path = folder / f"{number}-{name}.log"
        self.path.write_bytes(b"")
        self._size = self._output_start = self._output_end = 0

    def begin(self, commands: Sequence[Sequence[str]]) -> None:
        self.heading("\n".join(map(shlex.join, commands)))

    def heading(self, script: str) -> None:
        self.write(to_bytes("".join(f"$ {line}\n" for line in script.strip().split("\n"))))
        self._output_start = self._size

    def write(self, chunk: bytes) -> None:
        # Opened each time, since many jobs at once would otherwise use up the descriptors.
        with self.path.open("ab") as file:
            self._size = self._output_end = self._size + file.write(chunk)

    def aside(self, text: bytes, command: Sequence[str] = ()) -> None:
        """Logs text that must not count as the job's output."""
        output = self._output_start, self._output_end
        if command:
            self.begin([command])
        self.write(text)
        self._output_start, self._output_end = output

    def kept_path(self) -> str | None:
        """An empty log is removed, and has no path to show."""
        if not self._size:
            self.path.unlink(missing_ok=True)
        return str(self.path) if self._size else None

    def last_output(self) -> Output:
        return Output(self.path, self._output_start, self._output_end)
