"""Reads the benchmark results that suites write. Each format is told by its content."""

import csv
import io
import json
import re
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import PurePath
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from gpuci.results.model import Benchmark, Method

_MILLISECONDS = {"ns": 1e-6, "us": 1e-3, "µs": 1e-3, "μs": 1e-3, "ms": 1.0, "s": 1e3}
_Better = Literal["lower", "higher"]
# TritonBench's other columns are ratios to another backend, or not figures.
_TRITONBENCH: dict[str, tuple[str, _Better]] = {
    **dict.fromkeys(("latency", "walltime", "cuda_time", "compile_time"), ("ms", "lower")),
    "tflops": ("TFLOP/s", "higher"),
    "gbps": ("GB/s", "higher"),
    "gpu_peak_mem": ("GB", "lower"),
}
_NVBENCH_TIMES = ("nv/cold/time/gpu/mean", "nv/batch/time/gpu/mean", "nv/cpu_only/time/cpu/mean")
_FORMATS = (
    "Google Benchmark, pytest-benchmark, nvbench or gpuci, nor TritonBench's CSV with semicolons"
)


class Unreadable(ValueError):
    """The message is worded to follow the file's name."""


class _Metric(NamedTuple):
    name: str
    method: Method
    values: Sequence[float]
    unit: str
    better: _Better = "lower"


def read_metrics(content: bytes, name: str, mask: Callable[[str], str] = str) -> list[Benchmark]:
    """`mask` hides secrets in the names."""
    try:
        text = content.decode("utf-8-sig").strip()
        if not text:
            raise Unreadable("is empty")
        is_json = text[0] in "[{"
        found = _from_json(json.loads(text)) if is_json else _tritonbench(text, name)
        return [_as_benchmark(each, mask) for each in found]
    except UnicodeDecodeError:
        raise Unreadable("is not UTF-8") from None
    except (json.JSONDecodeError, csv.Error, RecursionError) as error:
        raise Unreadable(f"is cut off or damaged ({error})") from None
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise Unreadable(f"is not as its format has it ({place}: {first['msg']})") from None


def _from_json(document: Any) -> Iterator[_Metric]:
    readers: dict[str, Callable[[Any], Iterator[_Metric]]] = {
        "context": _google_benchmark,
        "machine_info": _pytest_benchmark,
        "devices": _nvbench,
        "metrics": _own,
    }
    for telling_key, read in readers.items():
        if isinstance(document, dict) and telling_key in document:
            return read(document)
    raise Unreadable(f"is not the JSON of {_FORMATS}")


def _as_benchmark(metric: _Metric, mask: Callable[[str], str]) -> Benchmark:
    name, unit = mask(metric.name), mask(metric.unit)
    benchmark = partial(Benchmark, name=name, method=metric.method)
    if unit not in _MILLISECONDS or metric.better == "higher":
        return benchmark(value=statistics.median(metric.values), unit=unit, better=metric.better)
    times = [value * _MILLISECONDS[unit] for value in metric.values]
    return benchmark(median_ms=statistics.median(times), min_ms=min(times), max_ms=max(times))


class _GoogleRun(BaseModel):
    name: str
    run_name: str | None = None
    aggregate_name: str | None = None
    real_time: float = 0
    time_unit: Literal["ns", "us", "ms", "s"] = "ns"
    error_occurred: bool = False
    error_message: str = ""
    skipped: bool = False


class _Google(BaseModel):
    benchmarks: list[_GoogleRun]


def _google_benchmark(document: Any) -> Iterator[_Metric]:
    runs = defaultdict[str, defaultdict[str | None, list[_GoogleRun]]](lambda: defaultdict(list))
    for run in _Google.model_validate(document).benchmarks:
        if run.error_occurred:
            raise _failed(run.name, run.error_message)
        if not run.skipped:
            runs[run.run_name or run.name][run.aggregate_name].append(run)
    for name, kinds in runs.items():
        # With --benchmark_report_aggregates_only, the repetitions are not there.
        if own := kinds[None] or kinds["median"]:
            times = [run.real_time for run in own]
            yield _Metric(name, "google_benchmark", times, own[0].time_unit)


class _PytestStats(BaseModel):
    min: FiniteFloat
    median: FiniteFloat
    max: FiniteFloat


class _PytestRun(BaseModel):
    fullname: str
    stats: _PytestStats


class _Pytest(BaseModel):
    benchmarks: list[_PytestRun]


def _pytest_benchmark(document: Any) -> Iterator[_Metric]:
    for run in _Pytest.model_validate(document).benchmarks:
        times = run.stats.min, run.stats.median, run.stats.max
        yield _Metric(run.fullname, "pytest_benchmark", times, "s")


class _NvbenchValue(BaseModel):
    name: str
    value: str | float | None = None


class _NvbenchSummary(BaseModel):
    tag: str
    data: list[_NvbenchValue] | None = None


class _NvbenchState(BaseModel):
    name: str
    summaries: list[_NvbenchSummary] | None = None
    is_skipped: bool = False
    skip_reason: str = ""


class _NvbenchBenchmark(BaseModel):
    name: str
    states: list[_NvbenchState] | None = None


class _Nvbench(BaseModel):
    benchmarks: list[_NvbenchBenchmark] | None


def _nvbench(document: Any) -> Iterator[_Metric]:
    for benchmark in _Nvbench.model_validate(document).benchmarks or ():
        for state in benchmark.states or ():
            # nvbench catches an exception, skips the state, and exits with 0.
            if state.skip_reason.startswith("Unexpected e"):
                raise _failed(f"{benchmark.name} {state.name}", state.skip_reason)
            if state.is_skipped:
                continue
            values = {
                summary.tag: _number(str(each.value))
                for summary in state.summaries or ()
                for each in summary.data or ()
                if each.name == "value"
            }
            # The kind is in the name, so a cold time is never compared with a batch time.
            if tag := next(filter(values.get, _NVBENCH_TIMES), None):
                name = f"{benchmark.name} {state.name} ({tag.split('/')[1]})"
                yield _Metric(name, "nvbench", [values[tag] or 0], "s")


class _OwnMetric(BaseModel, extra="forbid"):
    name: str = Field(min_length=1)
    value: FiniteFloat
    unit: str
    better: _Better | None = None


class _Own(BaseModel):
    metrics: list[_OwnMetric]


def _own(document: Any) -> Iterator[_Metric]:
    names = set()
    for each in _Own.model_validate(document).metrics:
        if each.name in names:
            raise Unreadable(f"has {each.name} twice. Give each name one value")
        names.add(each.name)
        if not each.better and each.unit not in _MILLISECONDS:
            raise Unreadable(f'must give {each.name} a "better": "lower" or "higher"')
        yield _Metric(each.name, "reported", [each.value], each.unit, each.better or "lower")


def _tritonbench(text: str, file: str) -> Iterator[_Metric]:
    header, *rows = csv.reader(io.StringIO(text), delimiter=";")
    kinds = [_TRITONBENCH.get(column.strip().rpartition("-")[2]) for column in header[1:]]
    if not any(kinds):
        raise Unreadable(f"is not the JSON of {_FORMATS}")
    # With --output-dir, the name ends in random letters.
    operator = re.sub(r"^op_(.+)_\w{8}$", r"\1", PurePath(file).stem)
    rows = [row for row in rows if "".join(row).strip() and row[0] not in ("average", "hashes")]
    # In its simple mode, the averages are one last cell.
    if rows and re.fullmatch(r"[-\d.e,]+", ";".join(rows[-1])):
        rows.pop()
    for size, *cells in rows:
        if len(cells) != len(kinds):
            raise Unreadable(f"is cut off or damaged, in the row for {size}")
        _refuse_errors(f"{operator} {size.strip()}", header[1:], cells)
        for column, kind, cell in zip(header[1:], kinds, cells, strict=True):
            if kind and (value := _number(cell)) is not None:
                name = f"{operator} {size.strip()} {column.strip()}"
                yield _Metric(name, "tritonbench", [value], *kind)
            elif kind and re.fullmatch(r"[\d,. ]+", cell.strip()):
                raise Unreadable(f"has `{cell}` for a number. Write it with a point alone")


def _refuse_errors(name: str, columns: Sequence[str], cells: Sequence[str]) -> None:
    """A backend that raised has the error in its first column, and nothing in the rest."""
    backends = defaultdict[str, list[tuple[str, str]]](list)
    for column, cell in zip(columns, cells, strict=True):
        backend, _, metric = column.strip().rpartition("-")
        backends[backend].append((metric, cell.strip()))
    for backend, own in backends.items():
        timed = [cell for metric, cell in own if metric in _TRITONBENCH]
        for cell in filter(None, timed if any(timed) else (cell for _, cell in own if timed)):
            if cell != "not supported" and not re.fullmatch(r"[-+\d,. eE]+", cell):
                raise _failed(f"{name} {backend}", cell)


def _failed(name: str, why: str) -> Unreadable:
    return Unreadable(f"says that {name} failed: {why}")


def _number(text: str) -> float | None:
    is_number = re.fullmatch(r"-?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?", text.strip())
    return float(text) if is_number else None
