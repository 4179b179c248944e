"""Settings that differ by target."""

import pytest

from gpuci.config.load import load_project
from gpuci.engine import api
from gpuci.errors import GpuciError
from gpuci.jobs.select_targets import CPU
from gpuci.jobs.selection import Selection

TARGETS = "targets: [{name: big, provider: local}, {name: small, provider: local}]"
LAUNCH = "{kernel: k, params: {n: [1024, 4096], t: 32}, grid: n // t, block: t, per_target: %s}"


@pytest.fixture
def plan(project, monkeypatch):
    monkeypatch.chdir(project.path)

    def planned(*entries, command="test"):
        config = f"{TARGETS}\nkernels: [{', '.join(entries)}]"
        project.write({"a.cu": "", "b.cu": "", "gpuci.yml": config})
        loaded = load_project(None)
        selection = Selection(targets=[CPU, *loaded.config.targets], archs=["sm_80"])
        jobs = api.plan(loaded, command, selection).jobs
        return {f"{job.label}@{job.target.name}": job for job in jobs}

    return planned


def test_a_name_beats_a_device(plan):
    entry = """{files: '*.cu', args: [9], flags: -DN=9 -DM, env: {A: 1}, expect: nine, per_target: {
        cpu: {args: [], flags: -DN=1, env: {B: 2}, expect: one, timeout: 5m},
        gpu: {args: [5], flags: -DGPU}, small: {args: [2]}}}"""
    jobs = plan(entry)
    assert list(jobs)[:4] == ["a.cu@cpu", "a.cu@big", "a.cu@small", "b.cu@cpu"]
    cpu, big, small = list(jobs.values())[:3]
    assert [job.settings.args for job in (cpu, big, small)] == [[], ["5"], ["2"]]
    assert (cpu.flags, small.flags) == (["-O3", "-DM", "-DN=1"], ["-O3", "-DN=9", "-DM"])
    assert (cpu.settings.env, cpu.settings.expect) == ({"A": "1", "B": "2"}, ["one"])
    assert (cpu.timeout, big.timeout, big.settings.expect) == (300, 120, ["nine"])
    assert plan(entry, command="build")["a.cu@cpu"].flags == ["-O3", "-DN=9", "-DM", "-DGPU"]


def test_an_entry_and_a_run_each_replace_their_own_arguments(plan):
    jobs = plan(
        "{files: '*.cu', per_target: {cpu: {args: small}}}",
        """{files: a.cu, args: large, runs: [
            {name: x, args: x}, {name: y, args: y, per_target: {cpu: {args: z}}}]}""",
    )
    assert {name: " ".join(job.settings.args) for name, job in jobs.items() if "a." in name} == {
        "a.cu[x]@cpu": "small x",
        "a.cu[y]@cpu": "small z",
        **{f"a.cu[{run}]@{gpu}": f"large {run}" for run in "xy" for gpu in ("big", "small")},
    }


def test_the_arguments_for_one_run_stay_out_of_another(plan):
    jobs = plan("{files: '*.cu', args: 1, per_target: {cpu: {args: 0}}}", "{files: a.cu, args: 2}")
    assert [jobs[f"a.cu[{run}]@cpu"].settings.args for run in "12"] == [["0"], ["2"]]


def test_launch_sizes(plan):
    jobs = plan(f"{{files: a.cu, launches: {LAUNCH % '{cpu: {params: {n: 64}}}'}}}")
    grids = {
        name: [launch.grid for launch in job.settings.launches[0].expand()]
        for name, job in jobs.items()
    }
    assert (grids["a.cu@cpu"], grids["a.cu@big"]) == ([(2,)], [(32,), (128,)])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (
            "per_target: {smal: {}}",
            "per_target.smal: there is no such target. Did you mean `small`",
        ),
        ("runs: {name: x, per_target: {h100: {}}}", "per_target.h100: there is no such target"),
        ("per_target: {cpu: {arg: 1}}", "cpu.arg: unknown key. Did you mean `args`"),
        (f"launches: {LAUNCH % '{cpu: {params: {m: 1}}}'}", "params.m: the launch has no such"),
        (f"launches: {LAUNCH % '{cpu: {params: {n: 1}}}'}", "per_target.cpu.params: "),
        ("leave_out: k", "leave_out: give each kernel a reason"),
        ("leave_out: {k: }", "leave_out: give each kernel a reason"),
    ],
)
def test_mistakes(plan, settings, message):
    with pytest.raises(GpuciError) as raised:
        plan(f"{{files: a.cu, {settings}}}")
    assert message in str(raised.value)
