"""Shards must add up to whole runs, and `gpuci report` needs no flag to see when they do not."""

import itertools
import json

import pytest

from gpuci.results.merging import merge
from gpuci.results.model import RunResult
from support.results import job, result

_SECONDS = itertools.count()


def leg(shard, target="h100", needed=None, work="w", variant="v", listed=None, **fields):
    number, of = map(int, shard.split("/"))
    record = {"target": target, "number": number, "of": of, "needed": needed}
    record["listings"] = {"s": listed} if listed else {}
    own = job(f"s{number}", target=target, kind="run", run_seconds=next(_SECONDS))
    return result(own, shards=[{**record, "work": work, "variant": variant}], **fields)


def both(**fields):
    return [leg("1/2", **fields), leg("2/2", **fields)]


def saved(merged):
    return RunResult.model_validate_json(merged.to_json())


@pytest.mark.parametrize(
    "legs",
    [
        [*both(), leg("1/1", "b200"), result(job("unsharded.cu"))],
        [leg("1/3", needed=[1, 3]), leg("3/3", needed=[1, 3])],
        [*both(), *both(work="other suites")],
        [*both(), *both(variant="another --env")],
        [*both(listed="a"), *both(listed="b", gpu="NVIDIA B200")],
        [leg("1/2", listed="a"), leg("2/2")],
        [*both(title="py3.11"), *both(title="py3.12")],
        [*both(), *both(gpu="NVIDIA B200")],
        [leg("1/2", variant="SEED=1"), leg("2/2", variant="SEED=2", gpu="NVIDIA B200")],
    ],
)
def test_what_adds_up(legs):
    assert (merge(legs).errors, merge(legs).passed) == (None, True)


@pytest.mark.parametrize(
    ("legs", "said"),
    [
        ([leg("2/3")], "missing for shards 1/3, 3/3 on h100"),
        ([leg("1/999999")], "9/999999 and more"),
        ([leg("1/2")] * 2, "missing for shard 2/2"),
        ([*both(), leg("1/2")], "repeated for shard 1/2"),
        ([*both(), *both()], "repeated for shards 1/2, 2/2"),
        ([*both(), leg("1/2", "b200")], "missing for shard 2/2 on b200"),
        ([leg("1/2"), leg("2/2", "b200")], "missing for shard 2/2 on h100"),
        ([leg("1/2"), leg("2/3"), leg("3/3")], "missing for shard 1/3"),
        ([leg("1/2"), leg("2/2", work="other suites")], "only if they divide the same jobs"),
        ([leg("1/2", listed="a"), leg("2/2", listed="b")], "s listed other items in shard 2/2"),
        (
            [
                *both(listed="a"),
                leg("1/2", listed="a", title="t"),
                leg("2/2", listed="b", title="t"),
            ],
            "s listed other items in shard 1/2",
        ),
        ([*both(), leg("1/2", title="py3.12")], "shard 2/2 on h100 fewer"),
        ([leg("1/3", needed=[1, 3]), leg("2/3", needed=[1, 3])], "missing for shard 3/3"),
    ],
)
def test_what_does_not(legs, said):
    merged = merge(legs)
    assert (merged.passed, said in " ".join(merged.errors)) == (False, True)
    assert merge([saved(merged)]).errors == merged.errors


def test_merging_in_stages_is_as_merging_at_once():
    one, two, three = (leg(f"{number}/3", title=str(number)) for number in (1, 2, 3))
    early = saved(merge([one, two]))
    for results in ([early, three], [early, one, three], [one, two, early, three, three]):
        whole = merge(results, expected=3)
        assert (whole.passed, len(whole.jobs)) == (True, 3)
    assert merge([early, three, leg("1/3", title="1")]).errors[0].count("repeated for shard 1/3")
    assert merge([saved(whole), early, one], expected=4).errors == [
        "only 3 of 4 legs left a result"
    ]


def test_real_shards(project):
    project.suites({"items_from": "echo 1; echo 2", "run": "true $GPUCI_ITEM"}, {"run": "true"})

    def run(folder, *arguments):
        assert project.run("run", "--log-dir", f"legs/{folder}", *arguments).code == 0

    def report(*folders):
        outcome = project.run("report", *(f"legs/{each}" for each in folders))
        return outcome.code, outcome.stdout

    run(1, "--shard=1/2")
    run(2, "--shard=2/2")
    run("again", "--shard=1/2")
    run("other", "--shard=2/2", "s0")
    assert report(1, 2)[0] == 0
    for folders, said in {
        (1,): "missing for shard 2/2 on cpu",
        (1, "other"): "missing for shard 2/2 on cpu",
        (1, 2, "again"): "repeated for shard 1/2 on cpu",
    }.items():
        code, text = report(*folders)
        assert (code, said in text) == (1, True)


@pytest.mark.extended
@pytest.mark.parametrize(
    ("option", "first", "second", "said"),
    [
        ("V", "a b c", "c b a", "PASSED"),
        ("V", "a b c", "a b bb c", "listed other items"),
        ("V", "a", "b", "listed other items"),  # though one shard has none to run
        ("V={}", "a b c", "c b a", "--env among them"),
    ],
)
def test_shards_must_agree_on_items_and_typed_values(project, option, first, second, said):
    project.suites({"items_from": "printf '%s\\n' $V", "run": "true $GPUCI_ITEM"})
    for number, project.env["V"] in enumerate((first, second), 1):
        env = option.format(project.env["V"])
        project.run("run", f"--shard={number}/2", f"--log-dir=legs/{number}", "--env", env)
    outcome = project.run("report", "legs")
    assert (outcome.code, said in " ".join(outcome.stdout.split())) == (said != "PASSED", True)


def test_a_shard_with_nothing_to_run_may_come_or_not(project):
    project.suites({"run": "true"}, {"run": "true", "gpus": 1})
    legs = json.loads(project.run("plan", "--matrix", "shard=3", "-t", "cpu").stdout)["include"]
    assert [each["shard"] for each in legs] == ["1/3"]
    runs = [project.run("run", "-tcpu", f"--shard={n}/3", f"--log-dir=legs/{n}") for n in (1, 2, 3)]
    assert [each.code for each in runs] == [0, 1, 1]
    reports = (["legs"], ["legs/1"], ["legs/2", "legs/3"])
    assert [project.run("report", *paths).code for paths in reports] == [0, 0, 1]
