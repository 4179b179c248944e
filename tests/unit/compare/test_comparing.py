"""The statistics, the rules and the formats of a comparison."""

import asyncio
import json
import random
from pathlib import Path
from types import SimpleNamespace

import pytest
from scipy.stats import mannwhitneyu

from gpuci.compare.benchmarks import BenchmarkComparison
from gpuci.compare.hodges_lehmann import HodgesLehmann
from gpuci.compare.rounds import run_rounds
from gpuci.config.load import Project, load_project, parse_project
from gpuci.config.models import Config
from gpuci.config.regression import Regression
from gpuci.errors import GpuciError
from gpuci.jobs.verdict import OUT_OF_TIME, JobEnded, verdict_of
from gpuci.project.revision import open_revision
from gpuci.results.model import Benchmark, JobDetails
from gpuci.results.readers.metrics import Unreadable, read_metrics
from gpuci.util.tasks import Shared

TRITONBENCH = """\
(M, N);hw_roofline;aten-latency;aten-tflops;fused-v2-latency;fused-v2-speedup;fused-v2-tflops
(64, 64);989;0.5;12.5;0.25;2.0;25
(64, 9999);989;4e-2;1;not supported;;
average;989;0.27;6.75;0.125;1.0;12.5
"""


def contest(base, head, rules=None, **fields):
    """Each side is a function that gives a value."""

    def measured(side):
        figure = {"value" if "unit" in fields else "median_ms": side()}
        return [Benchmark(**{"name": "b", "method": "reported", **figure, **fields})]

    (result,) = first = measured(head)
    running = BenchmarkComparison("job", measured(base), first, rules or Regression())
    for _ in running.schedule():
        running.add(measured(base), measured(head))
    running.conclude("max_rounds")
    return result


@pytest.mark.parametrize("size", [6, 11, 30])
def test_the_interval_ends_where_the_test_changes_its_mind(size):
    chance = random.Random(size)
    base, head = ([chance.gauss(mean, 1) for _ in range(size)] for mean in (0, 1))
    low, high = HodgesLehmann(base, head).bounds(0.025)

    def is_rejected(shift, alternative):
        moved = [each - shift for each in head]
        return mannwhitneyu(moved, base, alternative=alternative, method="exact").pvalue <= 0.025

    assert [is_rejected(low + step, "greater") for step in (-1e-9, 1e-9)] == [True, False]
    assert [is_rejected(high + step, "less") for step in (-1e-9, 1e-9)] == [False, True]


@pytest.mark.parametrize(
    ("factor", "verdict"), [(1, "same"), (1.01, "same"), (1.04, "slower"), (0.95, "faster")]
)
def test_verdicts_under_noise(factor, verdict):
    chance = random.Random(1)
    for _ in range(20):
        result = contest(lambda: chance.gauss(1, 0.01), lambda: factor * chance.gauss(1, 0.01))
        assert result.verdict == verdict


def test_a_slow_spell_is_not_confirmed():
    values = iter([1.2] * 7 + [1] * 100)
    assert contest(lambda: 1, lambda: next(values)).verdict == "same"


def test_direction_ticks_and_zero():
    fewer = contest(lambda: 100, lambda: 90, unit="GB/s", better="higher")
    assert (fewer.verdict, round(fewer.change_percent, 6)) == ("slower", -10)
    assert contest(lambda: 0.004, lambda: 0.0045, method="gated").verdict == "same"
    assert contest(lambda: 0.004, lambda: 0.0045).verdict == "slower"
    assert [contest(lambda: 0, lambda n=n: n).verdict for n in (0, 1)] == ["same", "inconclusive"]


def test_the_threshold_is_on_the_figure_that_is_shown_and_what_is_unconfirmed_says_so():
    rate, wide = {"unit": "GB/s", "better": "higher"}, Regression(threshold=10)
    verdicts = [contest(lambda: 100, lambda n=n: n, wide, **rate).verdict for n in (90.5, 89.5)]
    assert verdicts == ["same", "slower"]
    short = Regression().model_copy(update={"max_rounds": 8})
    assert contest(lambda: 1, lambda: 2, short).reason.startswith("it looks slower, and to confirm")


def test_a_rate_that_falls_to_zero_in_any_run_is_slower():
    rate = {"unit": "tok/s", "better": "higher"}
    for values in ([0], [5, 5, 5, 0]):
        result = contest(lambda: 5, iter(values).__next__, **rate)
        assert (result.verdict, result.reason) == ("slower", "it fell to 0 tok/s")
    assert contest(lambda: 1, lambda: -1).verdict == "slower"
    assert contest(lambda: 0, lambda: 5, **rate).verdict == "inconclusive"


@pytest.mark.parametrize("rounds", [0, 1, 5, 6])
def test_a_slowdown_is_suspected_before_the_rounds_can_show_it(rounds):
    def side(**times):
        return [Benchmark(name=k, method="reported", median_ms=v) for k, v in times.items()]

    base, head = side(slow=1, same=1, fast=1, soft=1), side(slow=10, same=1, fast=0.1, soft=10)
    running = BenchmarkComparison("job", base, head, Regression(benchmarks={"soft": "warn"}))
    for _ in range(rounds):
        running.add(base, head)
    assert running.suspects == ["slow"]


@pytest.mark.parametrize(("ms", "status"), [(10, "cancelled"), (1, None)])
def test_the_deadline_ends_the_rounds_and_passes_nothing_that_looks_slower(ms, status):
    async def too_late(reservation):
        raise JobEnded.of(OUT_OF_TIME)

    base, head = ([Benchmark(name="t", method="reported", median_ms=each)] for each in (1, ms))
    ctx = SimpleNamespace(
        name="s",
        details=JobDetails(benchmarks=head),
        checkout=SimpleNamespace(project=Project(Config(), Path())),
        machine=SimpleNamespace(shared=Shared()),
        announce=str,
    )
    rounds = run_rounds(SimpleNamespace(gpus=0), ctx, base, base=too_late, head=too_late)
    verdict = asyncio.run(verdict_of(rounds, print))
    assert (verdict and verdict.status, head[0].verdict) == (status, "inconclusive")


def test_too_few_rounds_to_confirm_many_slowdowns_do_not_excuse_them():
    base, head = (
        [Benchmark(name=str(n), method="reported", median_ms=ms) for n in range(50)]
        for ms in (1, 10)
    )
    running = BenchmarkComparison("job", base, head, Regression(max_rounds=12))
    for _ in running.schedule():
        running.add(base, head)
    running.conclude("max_rounds")
    assert {each.verdict for each in head} == {"slower"}


def test_paths_into_the_checkout_are_turned_to_the_base(project):
    project.write({"sub/gpuci.yml": ""})
    project.commit()
    top = project.path
    with open_revision(load_project(top / "sub/gpuci.yml"), "HEAD", True) as base:
        flags = [base.relocate(f"-I{top}{end}", ".") for end in ("", "/sub", "/lib/x", "2")]
        path = base.relocate(f"{top}/.venv/bin:{top}/sub:/bin", "/b", only_present=True)
    assert flags == ["-I..", "-I.", "-I../lib/x", f"-I{top}2"]
    assert path == f"{top}/.venv/bin:/b:/bin"


def test_thresholds(tmp_path):
    def rules(text):
        return parse_project(f"regression: {text}".encode(), "c", tmp_path).config.regression

    own = rules("{threshold: 0.5 %, benchmarks: {'f[1]*': 10, a.cu: warn}}")
    gates = [own.gate_for(*each) for each in (("a.cu", "f[1] x"), ("b.cu", "f1"))]
    assert [(each.threshold, each.warn_only) for each in gates] == [(10, True), (0.5, False)]
    with pytest.raises(GpuciError, match=r"could be 2% or 0\.02%"):
        rules("{threshold: 0.02}")


def figures(content, name="out"):
    content = content if isinstance(content, str) else json.dumps(content)
    return {each.name: (each.figure, each.unit) for each in read_metrics(content.encode(), name)}


@pytest.mark.parametrize("text", [TRITONBENCH, "\ufeff" + TRITONBENCH.replace("\n", "\r\n\r\n")])
def test_tritonbench(text):
    assert figures(text, "out/op_layer_norm_a1b2_c3d.csv") == {
        "layer_norm (64, 64) aten-latency": (0.5, None),
        "layer_norm (64, 64) aten-tflops": (12.5, "TFLOP/s"),
        "layer_norm (64, 64) fused-v2-latency": (0.25, None),
        "layer_norm (64, 64) fused-v2-tflops": (25, "TFLOP/s"),
        "layer_norm (64, 9999) aten-latency": (0.04, None),
        "layer_norm (64, 9999) aten-tflops": (1, "TFLOP/s"),
    }


def test_nvbench():
    def summary(tag, value):
        return {"tag": tag, "data": [{"name": "value", "type": "float64", "value": value}]}

    times = [summary("nv/cold/time/cpu/mean", "9"), summary("nv/cold/time/gpu/mean", "2.5e-04")]
    states = [
        {"name": "Device=0 T=F32", "summaries": times, "is_skipped": False},
        {"name": "Device=0 T=F64", "summaries": None, "is_skipped": True},
    ]
    document = {"meta": {}, "devices": [], "benchmarks": [{"name": "copy", "states": states}]}
    assert figures(document) == {"copy Device=0 T=F32 (cold)": (0.25, None)}


def test_our_own_format_and_googles_aggregates():
    rate = {"name": "rate", "value": 7, "unit": "tokens/s", "better": "higher"}
    own = {"metrics": [{"name": "step", "value": 2, "unit": "s"}, rate]}
    assert figures(own) == {"step": (2000, None), "rate": (7, "tokens/s")}
    rows = [
        {"name": f"f_{kind}", "run_name": "f", "aggregate_name": kind, "real_time": time}
        for kind, time in (("mean", 3e6), ("median", 2e6), ("BigO", 0))
    ]
    assert figures({"context": {}, "benchmarks": rows}) == {"f": (2, None)}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (" ", "is empty"),
        ({"metrics": [{"name": "a", "value": 1, "unit": "s"}] * 2}, "has a twice"),
        ('{"context": {}, "benchmarks": [', "is cut off"),
        ("[1]", "is not the JSON of"),
        ("name,real_time\nf,1", "is not the JSON of"),
        ("x;a-latency\n1;0,5", "has `0,5` for a number"),
        ("x;a-latency;b-latency\n1;2;CUDA OOM", "says that out 1 b failed: CUDA OOM"),
        ("x;a-speedup;a-latency\n1;illegal address;", "says that out 1 a failed: illegal"),
        (
            '{"devices": [], "benchmarks": [{"name": "k", "states": [{"name": "N=2", '
            '"is_skipped": true, "skip_reason": "Unexpected error: cudaErrorIllegalAddress"}]}]}',
            "says that k N=2 failed: Unexpected error",
        ),
        ("x;a-latency;b-latency\n1;2", "in the row for 1"),
        ('{"metrics": [{"name": "a", "value": NaN, "unit": "s"}]}', "metrics.0.value"),
        ('{"metrics": [{"name": "a", "value": 1, "unit": "GB/s"}]}', 'must give a a "better"'),
        (
            '{"context": {}, "benchmarks": [{"name": "f", "error_occurred": true}]}',
            "says that f failed",
        ),
    ],
)
def test_what_cannot_be_read_is_named(content, words):
    with pytest.raises(Unreadable) as raised:
        figures(content)
    assert words in str(raised.value)
