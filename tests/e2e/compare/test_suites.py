"""`run --base`, and metrics from real Google Benchmark and pytest-benchmark runs."""

import subprocess
import sys

import pytest

from support.components import missing
from support.gpu_host import GpuHost
from support.results import WRITE_TIME, verdicts

GOOGLE = """
    #include <benchmark/benchmark.h>
    void Copy(benchmark::State& state) {
      for (auto _ : state) state.SetIterationTime(state.range(0) == 8 ? SECONDS : 1e-6);
    }
    BENCHMARK(Copy)->Arg(8)->Arg(64)->UseManualTime()->Iterations(3)->Repetitions(2);
    BENCHMARK_MAIN();
"""


def timed(run="T=$(cat time)", **keys):
    return {"run": f"{run}; {WRITE_TIME}", "metrics": "m.json", **keys}


def trace(project):
    return [line.split() for line in (project.base / "processes").read_text().splitlines()]


@pytest.mark.extended
def test_google_benchmark_is_built_once_a_side_on_another_target(project, sshd):
    probe = ["g++", "-E", "-xc++", "-include", "benchmark/benchmark.h", "/dev/null"]
    if subprocess.run(probe, capture_output=True).returncode:
        missing("Google Benchmark")
    build = {"name": "build", "targets": "cpu", "artifacts": "bench"}
    build["run"] = 'g++ b.cpp -lbenchmark -o bench; echo build $GPUCI_SIDE >> "$TRACE"'
    bench = {
        "needs": "build",
        "targets": "remote",
        "setup": 'cp bench "$GPUCI_PREFIX"; echo setup $GPUCI_SIDE $GPUCI_COMMIT >> "$TRACE"',
        "run": '"$GPUCI_PREFIX/bench" --benchmark_out=out.json',
        "metrics": "out.json",
    }
    project.suites(build, bench, targets=[sshd.target()])
    project.write({"b.cpp": GOOGLE.replace("SECONDS", "2e-3"), ".gitignore": "bench"})
    base = project.commit()
    project.write({"b.cpp": GOOGLE.replace("SECONDS", "3e-3")})
    head = project.commit("change")

    outcome = project.run_suites("--base=main")

    assert (outcome.code, outcome.statuses) == (1, {"build": "pass", "s1": "fail"}), outcome.stdout
    slower, same = outcome.jobs["s1"]["benchmarks"]
    assert slower["name"] == "Copy/8/iterations:3/repeats:2/manual_time"
    assert (slower["verdict"], same["verdict"]) == ("slower", "same")
    figures = slower["base_value"], slower["median_ms"], slower["change_percent"]
    assert figures == pytest.approx((2, 3, 50))
    assert sorted(trace(project)) == [
        *(["build", "base"], ["build", "head"]),
        *(["setup", "base", base], ["setup", "head", head]),
    ]


def test_without_a_base_metrics_are_reported_and_must_be_written(project):
    plugin = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 PYTEST_PLUGINS=pytest_benchmark.plugin"
    real = f"{plugin} {sys.executable} -m pytest --benchmark-json=$GPUCI_OUTPUT/b.json"
    project.write(
        {
            "test_b.py": """
                import time
                def test_nap(benchmark):
                    benchmark.pedantic(time.sleep, (0.002,), rounds=3)
            """,
            "stale.json": '{"metrics": [{"name": "t", "value": 1, "unit": "s"}]}',
        }
    )
    project.suites(
        {"run": real, "metrics": "$GPUCI_OUTPUT/b.json"},
        {"run": "true", "metrics": "stale.json"},
        {"run": "echo '{\"metrics\": []}' > none.json", "metrics": "none.json"},
    )
    outcome = project.run_suites()
    (nap,) = outcome.jobs["s0"]["benchmarks"]
    assert (nap["name"], nap["method"]) == ("test_b.py::test_nap", "pytest_benchmark")
    assert 2 <= nap["min_ms"] <= nap["median_ms"] <= nap["max_ms"]
    assert ("verdict" in nap, "test_b.py::test_nap" in outcome.stdout) == (False, True)
    assert outcome.jobs["s1"]["message"] == "no results: stale.json is older than the job"
    assert outcome.jobs["s2"]["message"] == "none.json has no benchmark"


def test_items_take_their_gpu_in_turn_and_the_base_runs_its_own_script(project):
    GpuHost(project, 1)
    run = 'echo $GPUCI_ITEM $GPUCI_SIDE >> "$TRACE"; T=$(cat $GPUCI_ITEM)'
    project.suites(timed(run, items="*.t"), timed(name="gone"))
    project.write({"a.t": "5", "b.t": "7", ".gitignore": "m.json"})
    project.commit()
    project.suites(timed(run + "0", items="*.t"), regression={"warn_only": True})
    project.write({"b.t": "0.7", "c.t": "1"})
    outcome = project.run_suites("--base=main")
    found = {job["item"]: verdicts(job)["t"] for job in outcome.jobs.values()}
    assert (outcome.code, found) == (0, {"a.t": "slower", "b.t": "faster", "c.t": "new"})
    assert outcome.result["base"]["removed"] == ["gone"]
    assert "a.t" * 2 * 12 in "".join(item for item, _ in trace(project))


def test_the_base_need_not_write_an_artifact_that_only_the_head_needs(project):
    project.suites({"run": "true", "artifacts": "made"}, timed())
    project.write({"time": "1", ".gitignore": "m.json\nmade"})
    project.commit()
    project.suites({"run": "echo > made", "artifacts": "made"}, timed(needs="s0"))
    project.write({"time": "5"})
    assert list(verdicts(project.run_suites("--base=main").jobs["s1"]).values()) == ["slower"]


def test_a_base_that_its_own_code_breaks_lets_the_head_pass(project):
    suites = {
        "fails": timed("T=$(cat new)"),
        "no-setup": timed(setup="cat new"),
        "needs": timed(needs="made"),
    }
    project.suites(
        *({"name": name, **each} for name, each in suites.items()),
        {"name": "made", "run": "cat new"},
    )
    project.write({"time": "1", ".gitignore": "m.json\n*.log"})
    project.commit()
    project.write({"new": "1", "m.json": "an earlier run's", "unread.log": ""})
    outcome = project.run_suites("--base=main")
    assert (outcome.code, list(outcome.jobs)) == (0, [*suites, "made"])
    assert "3 benchmarks inconclusive (nothing was compared)\n" in outcome.stdout
    assert [outcome.jobs[name]["base"]["message"] for name in suites] == [
        "the command exited with 1; no results: m.json was not written",
        "`setup` exited with 1",
        "it needs made (base) on cpu, which did not pass (fail)",
    ]


def test_an_unchanged_tree_is_not_timed_and_noise_is_inconclusive(project):
    noisy = timed('echo >> "$TRACE"; T=$((100 + $(wc -l < "$TRACE") / 2 % 5 * 30))')
    project.suites(noisy, regression={"max_rounds": 12})
    project.write({".gitignore": "m.json"})
    project.commit()
    assert project.run_suites("--base=main").job["base"]["state"] == "identical"
    outcome = project.run_suites("--base=main", "--force-compare")
    assert (outcome.code, verdicts(outcome.job)) == (0, {"t": "inconclusive"})
    assert "to settle it would take " in outcome.stdout
    assert len(trace(project)) == 1 + 2 + 2 * 12


def test_the_base_gets_its_own_files_and_none_that_the_head_built(project):
    run = 'T=$(cat "$GITHUB_WORKSPACE/time.ignored"); echo $GPUCI_SIDE $(ls made) >> "$TRACE"'
    project.env["GITHUB_WORKSPACE"] = str(project.path)
    project.write({"gpuci.yml": "misspelt: 1", ".gitignore": "m.json\nmade\n*.ignored"})
    project.write({"time.ignored": "1", "made/data": "", "made/program": b"\x7fELF"})
    project.commit()
    project.git("add", "--force", "time.ignored")
    project.commit()
    project.write({"time.ignored": "2"})
    project.suites(timed(run), include="made")
    outcome = project.run_suites("--base=main")
    assert verdicts(outcome.job) == {"t": "slower"}
    assert trace(project)[:2] == [["head", "data", "program"], ["base", "data"]]
    own_config, borrowed = outcome.result["base"]["warnings"]
    assert "since its own cannot be used: gpuci.yml:1: misspelt" in own_config
    assert borrowed == "the base has the head's made/data, which git ignores"


def test_a_comparison_that_the_deadline_keeps_from_starting_is_cancelled(project):
    hang = "[ $GPUCI_SIDE = head ] || sleep 600"
    suites = [{"setup": hang, **timed()}, timed(f"{hang}; T=1")]
    project.suites(
        *({**each, "working_directory": d} for each, d in zip(suites, "ab", strict=True))
    )
    project.write({"a/time": "1", "b/time": "1"})
    project.commit()
    outcome = project.run_suites("--base=main", "--force-compare", "--deadline=5")
    assert (outcome.code, set(outcome.statuses.values())) == (1, {"cancelled"})


@pytest.mark.extended
def test_a_slowdown_outlasts_max_time(project):
    project.suites(timed(), regression={"max_time": 0.001})
    project.write({"time": "1", ".gitignore": "m.json"})
    project.commit()
    project.write({"time": "10"})
    assert verdicts(project.run_suites("--base=main").job) == {"t": "slower"}
    project.write({"time": "0.1"})
    outcome = project.run_suites("--base=main")
    assert (outcome.code, verdicts(outcome.job)) == (0, {"t": "inconclusive"})


def test_a_base_that_fails_in_a_round_does_not_pass_what_looks_slower(project):
    project.suites(timed('[ $GPUCI_SIDE = head ] || mkdir "$TMPDIR/ran"; T=$(cat time)'))
    project.write({"time": "1", ".gitignore": "m.json"})
    project.commit()
    project.write({"time": "10"})
    job = project.run_suites("--base=main").job
    assert (job["status"], job["message"][:15]) == ("error", "t looks slower,")


@pytest.mark.extended
def test_an_item_that_the_base_does_not_list_is_compared_all_the_same(project):
    suite = timed("T=$((GPUCI_ITEM == 3 ? $(cat time) : 1))", items_from="cat list")
    project.suites(suite, regression={"fail_on": "removed"})
    project.write({"list": "1\n2", "time": "1", ".gitignore": "m.json"})
    project.commit()
    project.write({"list": "1\n3", "time": "10"})
    outcome = project.run_suites("--base=main")
    assert [verdicts(job)["t"] for job in outcome.jobs.values()] == ["same", "slower"]
    assert (outcome.code, outcome.result["base"]["removed"]) == (1, ["s0:2"])


def test_what_was_not_compared_is_counted_and_can_be_forbidden(project):
    def results(**units):
        metrics = [{"name": k, "value": 1, "unit": v, "better": "lower"} for k, v in units.items()]
        return {"a.json": {"metrics": metrics}}

    suite = {"items": "*.json", "run": "cp $GPUCI_ITEM $GPUCI_OUTPUT", "metrics": "$GPUCI_OUTPUT"}
    project.suites(suite)
    project.write({**results(kept="s", gone="s", odd="s"), "b.json": "{}"})
    project.commit()
    (project.path / "b.json").unlink()
    project.write(results(kept="s", odd="MB"))
    assert (
        "PASSED: 1 passed, 0 skipped, 1 benchmark inconclusive, 1 benchmark removed, "
        "1 suite removed\n"
    ) in project.run_suites("--base=main").stdout
    for rule, name, errors in (
        ("inconclusive", "odd", None),
        ("removed", "gone", ["s0:b.json is removed, which `fail_on` forbids"]),
    ):
        project.suites(suite, regression={"fail_on": rule})
        outcome = project.run_suites("--base=main")
        assert outcome.job["message"] == f"{name} is {rule}, which `fail_on` forbids"
        assert (outcome.code, outcome.result.get("errors")) == (1, errors)


@pytest.mark.extended
def test_a_project_in_a_folder_with_a_link_and_a_change_that_git_overlooks(project):
    project.write({"sub/gpuci.yml": {"suites": {"name": "old", **timed()}}, "time": "1"})
    project.write({".gitignore": "m.json"})
    (project.path / "sub/time").symlink_to(project.path / "time")
    project.commit()
    objects = set((project.path / ".git/objects").rglob("*"))
    project.git("update-index", "--assume-unchanged", "time")
    project.write({"time": "2"})
    outcome = project.run_suites("--base=main", cwd=project.path / "sub")
    assert verdicts(outcome.job) == {"t": "slower"}
    project.write(
        {
            "untracked": "1",
            "sub/gpuci.yml": {"suites": {"name": "new", **timed("T=$(cat ../time)")}},
        }
    )
    outcome = project.run_suites("--base=main", cwd=project.path / "sub")
    assert verdicts(outcome.job) == {"t": "slower"}
    assert "the base has no suite like `new`, so it runs the head's script" in outcome.stdout
    assert set((project.path / ".git/objects").rglob("*")) == objects
