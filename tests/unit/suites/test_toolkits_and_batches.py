"""Which suites get the stand-in toolkit, and how a framework's tests become jobs."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpuci.config.load import parse_project
from gpuci.errors import GpuciError
from gpuci.jobs.select_targets import select_targets
from gpuci.jobs.selection import Selection
from gpuci.results.readers.running_tests import RunningTests
from gpuci.results.readers.stand_in import Process
from gpuci.suites.frameworks.base import Batch, in_shell
from gpuci.suites.frameworks.batches import as_items
from gpuci.suites.plan import plan_suites

WHEEL = {"targets": "cpu", "artifacts": "dist", "junit": "r.xml"}


def load(*suites):
    named = [{"name": f"s{n}", **each} for n, each in enumerate(suites)]
    text = json.dumps({"targets": [{"name": "h100", "host": "a"}], "suites": named}, indent=1)
    return parse_project(text.encode(), "gpuci.yml", Path()).config


def stand_ins(*suites, languages=("cuda",), target="cpu"):
    config = load(*({"run": "x", **each} for each in suites))
    chosen = select_targets(config.targets, [target])
    selection = Selection(targets=chosen, known_targets=config.targets)
    jobs = plan_suites(config, selection, lambda _: [], lambda _: languages).jobs
    return [job.name for job in jobs if job.stand_in]


@pytest.mark.parametrize(
    ("suites", "expected"),
    [
        ([{}, {"targets": "cpu"}, {"toolkit": "real"}], ["s0", "s1"]),
        ([{"gpus": 0}, {"artifacts": "dist"}, {"metrics": "m.json"}], []),
        ([{"gpus": 0, "toolkit": "stand-in"}, {"artifacts": "logs", "junit": "r"}], ["s0", "s1"]),
        ([{"gpus": 0, "artifacts": "app"}, {"needs": "s0"}], ["s0", "s1"]),
        ([{}, {"needs": "s0", "toolkit": "real"}, {"needs": "s0"}], []),
        ([{}, {"needs": "s0", "gpus": 1, "metrics": "m.json"}], ["s0"]),
        ([WHEEL, {"needs": "s0"}], []),
        ([{}, {**WHEEL, "needs": "s0"}, {"needs": "s1", "targets": "h100"}], []),
        ([WHEEL, {"needs": "s0", "targets": "cpu"}], ["s0", "s1"]),
    ],
)
def test_the_stand_in_is_for_suites_whose_code_stays_on_the_cpu(suites, expected):
    assert stand_ins(*suites) == expected


def test_there_is_none_on_a_gpu_or_without_gpu_code():
    assert stand_ins({"toolkit": "stand-in"}, target="h100") == []
    assert stand_ins({}, {"toolkit": "stand-in"}, languages=()) == ["s1"]


def test_a_toolkit_that_cannot_be_had_is_refused():
    with pytest.raises(GpuciError, match="`s1` may run its artifacts on a GPU"):
        stand_ins({**WHEEL, "toolkit": "stand-in"}, {"needs": "s0"}, target="h100")
    with pytest.raises(GpuciError, match="Give both the same"):
        stand_ins({"toolkit": "stand-in"}, {"needs": "s0", "toolkit": "real"})


@pytest.mark.parametrize(
    ("suite", "said"),
    [
        ({}, "`run` is missing"),
        ({"run": "x", "pytest": []}, "`pytest` is set too"),
        ({"ctest": "build", "gtest": "t"}, "`ctest` is set too"),
        ({"pytest": ".", "junit": "r.xml"}, "by itself"),
        ({"ctest": "-R a"}, "must start with the build folder"),
        ({"gtest": []}, "must start with the test program"),
        ({"run": "x", "max_jobs": 2}, "only for `pytest`"),
    ],
)
def test_a_suite_says_in_one_way_what_it_runs(suite, said):
    with pytest.raises(GpuciError, match=said):
        load(suite)


@given(st.lists(st.tuples(st.text(max_size=2), st.integers(1, 500))), st.integers(1, 20))
def test_every_test_is_in_exactly_one_item(listed, most):
    batches = [Batch(name, [str(n)], size) for n, (name, size) in enumerate(listed)]
    items = as_items(batches, most, str)
    assert len(items) == min(len(batches), most)
    assert all(items)
    chosen = [int(each) for batch in items.values() for each in batch.selectors]
    assert sorted(chosen) == list(range(len(batches)))


def test_only_variables_are_expanded():
    words = ["$A/b c", "x${B}$", "$(id)", "", "*"]
    assert in_shell(words) == """"${A?}"'/b c' x"${B?}"'$' '$(id)' '' '*'"""


def test_no_test_is_named_while_two_run():
    output = "    Start 1: a\ngpuci: mark x\n    Start 2: b\ngpuci: mark y\n"
    output += "1/2 Test #1: a ...   Passed\ngpuci: mark z\n"
    tests = RunningTests([output], [])
    processes = [Process.model_construct(test="", mark=mark) for mark in "xyz"]
    assert list(map(tests.of, processes)) == ["a", None, "b"]
