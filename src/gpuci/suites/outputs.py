"""Receives the files that a suite's job left, and reads its reports as they arrive."""

import json
import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from gpuci import limits
from gpuci.jobs.masking.archives import Unsafe
from gpuci.jobs.masking.files import ScreenedFile
from gpuci.jobs.secrets import Secrets
from gpuci.results.model import NO_RESULTS, Benchmark, Case
from gpuci.results.readers.junit import JunitReader
from gpuci.results.readers.metrics import Unreadable, read_metrics
from gpuci.util.text import one_line

_OVER_THE_LIMIT = (
    f"a job can bring back {limits.describe_bytes(limits.RETURNED_BYTES)} "
    f"and {limits.RETURNED_FILES:,} files"
)
_ALTERED = "altered.jsonl"


class FileNews(BaseModel):
    model_config = ConfigDict(defer_build=True)

    event: Literal["begin", "missing", "left"]
    kind: Literal["junit", "metrics", "artifacts", "output"]
    name: str
    pattern: str = ""
    executable: bool = False
    reason: str = _OVER_THE_LIMIT


def altered_artifacts(folder: Path) -> list[str]:
    """A job's artifacts that were masked or held back, and so differ from what it wrote."""
    path = folder / _ALTERED
    return list(map(json.loads, path.read_text().splitlines())) if path.exists() else []


class SuiteOutputs:
    def __init__(self, folder: Path, secrets: Secrets, are_artifacts_needed: bool = False) -> None:
        self.folder, self._secrets = folder, secrets
        self._are_artifacts_needed = are_artifacts_needed
        self.cases: list[Case] = []
        self.metrics: list[Benchmark] = []
        self._metrics_file, self._metric_names = bytearray(), Counter[str]()
        # What is wrong with the reports, what could not be brought back, and lesser matters.
        self.problems: list[str] = []
        self.losses: list[str] = []
        self.notes: list[str] = []
        self.lacks_results = False
        self._tests_by_pattern = Counter[str]()
        self._file: FileNews | None = None
        self._reader: JunitReader | None = None
        self._screened: ScreenedFile | None = None
        # The name under which the file is saved. None once the file is not to be saved.
        self._name: str | None = None
        self._files = self._bytes = 0

    def hear(self, news: FileNews) -> None:
        self._end_file()
        name = one_line(self._secrets.mask(news.name), 200)
        reason = one_line(self._secrets.mask(news.reason), 300)
        if news.event == "left":
            self._lose(news, reason)
        elif news.event == "missing" and news.kind in ("junit", "metrics"):
            self._lack(f"{name} {reason}")
        elif news.event == "missing":
            told = self.problems if self._are_artifacts_needed else self.notes
            told.append(f"the artifact {name} {reason}")
        else:
            self._begin_file(news)

    def receive(self, chunk: bytes) -> None:
        self._bytes += len(chunk)
        if self._bytes > 2 * limits.RETURNED_BYTES:
            raise ValueError("more than was asked for")
        if self._reader:
            self._reader.feed(chunk)
        elif self._file and self._file.kind == "metrics":
            self._metrics_file += chunk[: limits.METRICS_BYTES + 1 - len(self._metrics_file)]
        self._write(chunk)

    def finish(self) -> None:
        self._end_file()
        for pattern, count in self._tests_by_pattern.items():
            if not count:
                self._lack(f"{pattern} has no tests")
        self._tests_by_pattern.clear()

    def _lack(self, why: str) -> None:
        self.problems.append(NO_RESULTS + why)
        self.lacks_results = True

    def _begin_file(self, news: FileNews) -> None:
        self._files += 1
        parts = news.name.split("/")
        if self._files > limits.RETURNED_FILES or {"", ".", ".."}.intersection(parts):
            raise ValueError("a file that was not asked for")
        self._file = news
        if news.kind == "junit":
            self._reader = JunitReader(self._secrets.mask, limits.TESTS - len(self.cases))
        self._name = self._secrets.mask(news.name)
        if self._name != news.name and (self.folder / news.kind / self._name).exists():
            self._name += f".{self._files}"  # two names can differ only in what was masked
        if self._secrets.values:
            is_report = news.kind in ("junit", "metrics")
            self._screened = ScreenedFile(self._secrets, self.folder.parent, is_report)

    def _end_file(self) -> None:
        if self._file and self._reader:
            self.cases += (cases := self._reader.finish())
            self._tests_by_pattern[self._file.pattern] += len(cases) or bool(self._reader.problem)
            if self._reader.problem:
                name = one_line(self._secrets.mask(self._file.name), 200)
                self.problems.append(f"{name} {self._reader.problem}")
        elif self._file and self._file.kind == "metrics":
            try:
                self._add_metrics(self._file.name)
            except Unreadable as error:
                self.problems.append(one_line(self._secrets.mask(f"{self._file.name} {error}")))
            self._metrics_file.clear()
        self._write(b"", is_last=True)
        if self._screened:
            self._screened.close()
        self._file = self._reader = self._screened = self._name = None

    def _add_metrics(self, file: str) -> None:
        if len(self._metrics_file) > limits.METRICS_BYTES:
            raise Unreadable(f"is over {limits.describe_bytes(limits.METRICS_BYTES)}, the limit")
        found = read_metrics(bytes(self._metrics_file), file, self._secrets.mask)
        if not found:
            raise Unreadable("has no benchmark")
        if len(self.metrics) + len(found) > limits.METRICS:
            raise Unreadable(f"takes the job past {limits.METRICS:,} metrics, the limit")
        for each in found:
            self._metric_names[each.name] += 1
            each.name += f" #{count}" if (count := self._metric_names[each.name]) > 1 else ""
        self.metrics += found

    def _write(self, chunk: bytes, is_last: bool = False) -> None:
        if not ((news := self._file) and (name := self._name)):
            return
        try:
            if not self._screened:
                self._append(news, name, [chunk])
            elif not is_last:
                self._screened.write(chunk)
            else:
                self._append(news, name, self._screened.content())
                if news.kind == "artifacts" and (self._screened.is_changed or name != news.name):
                    self._note_altered(news, name, "had a secret, which was masked")
        except Unsafe as why:
            self._name = None
            self._note_altered(news, name, f"was held back: {why}")
        except OSError as error:
            self._name = None
            self._lose(news, error.strerror or "")

    def _append(self, news: FileNews, name: str, chunks: Iterable[bytes]) -> None:
        path = self.folder / news.kind / name
        path.parent.mkdir(parents=True, exist_ok=True)
        mode = 0o777 if news.executable else 0o666
        with open(path, "ab", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.writelines(chunks)

    def _note_altered(self, news: FileNews, name: str, what: str) -> None:
        # First, since only the first few notes are shown.
        self.notes.insert(0, f"{one_line(name, 200)} {what}")
        try:
            if news.kind == "artifacts":
                self.folder.mkdir(parents=True, exist_ok=True)
                with (self.folder / _ALTERED).open("a") as file:
                    file.write(json.dumps(name) + "\n")
        except OSError as error:
            self._lose(news, error.strerror or "")

    def _lose(self, news: FileNews, reason: str) -> None:
        text = one_line(self._secrets.mask(f"{news.name} was not brought back: {reason}"), 300)
        (self.notes if news.kind == "output" else self.losses).append(text)
