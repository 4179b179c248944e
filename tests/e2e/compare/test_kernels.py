"""`test --base` and `build --base`, with real git and nvcc, and a stand-in GPU."""

import os
import subprocess

import pytest

from support.project import PASSING, wait_until
from support.results import Rendered, verdicts
from support.sanitizer import StandInSanitizer
from support.standin import fake_smi

# The stand-in takes a kernel's time from the environment.
TIMED = """
    #include "times.h"
    __global__ void scale(float* x) { x[0] = BODY; }
    int main() {
      FILE* trace = fopen(getenv("TRACE"), "a");
      fprintf(trace, "%s %s\\n", MS, getenv("CUDA_VISIBLE_DEVICES"));
      fclose(trace);
      setenv("STANDIN_KERNEL_MS", MS, 1);
      GPUCI_BENCHMARK_START() scale<<<1, 1>>>(nullptr); GPUCI_BENCHMARK_END()
      MORE
    }
"""
SPILLING = """
    __global__ void __launch_bounds__(1024) mix(float* x) {
      float kept[KEPT];
      for (int i = 0; i < KEPT; ++i) kept[i] = x[i];
      __syncthreads();
      for (int i = 0; i < KEPT; ++i) x[i] = kept[KEPT - 1 - i];
    }
"""


def times(ms, body="1", **recorded):
    more = " ".join(f'gpuci_record_time({value}, "{name}");' for name, value in recorded.items())
    return {"times.h": f'#define MS "{ms}"\n#define BODY {body}\n#define MORE {more}\n'}


def processes(project):
    trace = project.base / "processes"
    lines = trace.read_text().splitlines()
    trace.unlink()
    return [line.split() for line in lines]


def test_each_benchmark_gets_its_verdict_from_rounds_on_one_gpu(project, gpu):
    fake_smi(project, *(f"{n}, GPU-{n}, NVIDIA H100, 580.95.05, 9.0" for n in range(2)))
    gpu.configure(regression={"benchmarks": {"lax": "20%", "k.cu:soft*": "warn"}})
    project.write({"k.cu": TIMED, **times("1", steady=5, quick=5, lax=5, soft=5, old=5)})
    commit = project.commit()
    busier = "x[1] * x[2] + x[3] * x[4] + x[5] * x[6] + x[7] * x[8] + sinf(x[9])"
    project.write(times("1.1", busier, steady=5.05, quick=4, lax=5.5, soft=6, young=1))
    status = project.git("status", "--porcelain")

    outcome = project.test("--base", "main", "--markdown", project.base / "r.md")

    assert verdicts(outcome.job) == {
        "k": "slower",
        "steady": "same",
        "quick": "faster",
        "lax": "same",
        "soft": "slower",
        "young": "new",
        "old": "removed",
    }
    assert (outcome.code, outcome.job["message"]) == (1, "k is slower than in the base: +10.0%")
    assert [round(each) for each in outcome.job["benchmarks"][0]["interval_percent"]] == [10, 10]
    assert outcome.result["base"] == {"ref": "main", "commit": commit, "removed": []}
    rounds = processes(project)[2:]
    assert len({gpu for _, gpu in rounds}) == 1
    for start in range(0, len(rounds), 4):
        assert [ms for ms, _ in rounds[start : start + 4]] in (
            ["1", "1.1", "1.1", "1"],
            ["1.1", "1", "1", "1.1"],
        )
    (_, *leading), *_ = Rendered((project.base / "r.md").read_text()).tables
    assert [row[0] for row in leading] == ["🔴 slower (warning)", "🔴 slower", "🟢 faster"]
    assert "scale: registers " in leading[1][-1]
    assert (project.git("status", "--porcelain"), project.leftovers()) == (status, [])


@pytest.mark.extended
def test_what_is_made_from_the_same_is_not_timed_unless_forced(project, gpu, sshd):
    gpu.configure(targets=[sshd.target(device="gpu")], kernels={"files": "k.cu", "data": "in"})
    project.write({"k.cu": TIMED, "in": "1", ".gitignore": "times.h", **times("1")})
    project.commit()
    project.write({"unrelated.h": ""})
    job = project.test("--base=HEAD").job
    assert (job["base"]["state"], verdicts(job)) == ("identical", {"k": "same"})
    assert len(processes(project)) == 1
    assert verdicts(project.test("--base=HEAD", "--force-compare").job) == {"k": "same"}
    assert len(processes(project)) == 2 + 2 * 6
    project.write({"in": "2"})
    job = project.test("--base=HEAD").job
    assert (job["base"]["state"], "`data`" in job["notes"][0]) == ("compared", True)


@pytest.mark.extended
def test_files_that_come_go_move_and_break(project, gpu):
    bare = "// Long enough for git to follow it.\n" * 9 + "__global__ void k(float* x, int n) {}"
    records = 'int main() { gpuci_record_time(1, "t"); %s }'
    by_hand = TIMED.replace('#include "times.h"', times("1")["times.h"])
    project.write({"old.cu": bare, "gone.cu": PASSING, "broken.cu": records % "}"})
    project.write({"method.cu": "int main() { gpuci_record_time(1); }"})
    project.commit()
    (project.path / "gone.cu").unlink()
    (project.path / "old.cu").rename(project.path / "moved.cu")
    project.write(
        {"broken.cu": records % "", "new.cu": records % "return 0;", "method.cu": by_hand}
    )

    sanitizer, project.env["CASE"] = StandInSanitizer(project), "any"
    outcome = project.test("--base=main", "--sanitize")
    assert len(sanitizer.runs("any")) == 4 * len(outcome.jobs)  # and none of a base job

    assert outcome.code == 0
    assert {name: (job["base"]["state"], verdicts(job)) for name, job in outcome.jobs.items()} == {
        "broken.cu": ("broken", {"t": "inconclusive"}),
        "method.cu": ("compared", {"method": "inconclusive"}),
        "moved.cu": ("compared", {"k": "same"}),
        "new.cu": ("new", {"t": "new"}),
    }
    for words in (
        "Renamed: moved.cu (was old.cu)",
        "Removed: gone.cu",
        "broken.cu could not be compared with the base: broken.cu(1): error",
        "the base's is self timed, and this is gated",
    ):
        assert words in outcome.stdout


@pytest.mark.extended
def test_a_head_that_fails_in_a_round_fails_and_a_kill_leaves_nothing(project, gpu):
    source = 'int main() { gpuci_record_time(1); if (!access("ran", 0)) %s; fopen("ran", "w"); }'
    project.write({"k.cu": "#include <unistd.h>\n" + source % ""})
    project.commit()
    project.write({"k.cu": "#include <unistd.h>\n" + source % "return 3"})
    message = project.test("--base=main").job["message"]
    assert message == "in a round of the comparison, the program exited with 3"

    stuck = 'fopen(getenv("PIDS"), "w"), sleep(600)'
    project.write({"k.cu": "#include <unistd.h>\n" + source % stuck})
    client = project.start_test("--base=main")
    wait_until(project.pid_file.exists)
    (lock,) = project.scratch.glob("gpuci-GPU-*.lock")
    assert subprocess.run(["flock", "--nonblock", lock, "true"]).returncode == 1
    client.kill()
    wait_until(lambda: not project.leftovers())


def test_an_untimed_base_is_only_compiled_so_its_spills_count_although_it_cannot_link(project, gpu):
    main = "void helper(); int main() { helper(); }"
    project.write({"k.cu": SPILLING.replace("KEPT", "4") + main})
    gpu.configure(regression={"fail_on": ["new_spill"]})
    project.commit()
    project.write({"k.cu": SPILLING.replace("KEPT", "100") + main + "void helper() {}"})
    job = project.test("--base=main").job
    assert (job["status"], job["message"][:10]) == ("fail", "mix spills"), job


def test_nothing_is_compared_on_the_cpu(project):
    project.write({"k.cu": "int main() { gpuci_record_time(1); }"})
    project.commit()
    project.write({"k.cu": "int main() { gpuci_record_time(9); }"})
    outcome = project.test("--base=main", "--target=cpu")
    assert (outcome.code, outcome.job["benchmarks"]) == (0, [])
    assert "nothing was compared" in outcome.stdout


def test_build_shows_resources_from_each_sides_own_flags_and_submodule(project, cuda_home):
    library = project.base / "library"
    library.mkdir()
    project.git("init", "--quiet", cwd=library)
    for kept in (4, 128):
        (library / "size.h").write_text(f"#define KEPT {kept}\n")
        project.git("add", "--all", cwd=library)
        project.git("commit", "--quiet", "--message", "Size", cwd=library)
    project.git("init", "--quiet")
    project.git("submodule", "--quiet", "add", library, "lib")
    project.git("checkout", "--quiet", "HEAD~", cwd=project.path / "lib")
    config = {"nvcc_flags": "-include ../lib/size.h", "archs": "sm_80"}
    project.write({"src/k.cu": SPILLING, "src/gpuci.yml": config})
    project.write({".gitattributes": "*.cu export-ignore"})
    project.commit()
    project.git("checkout", "--quiet", "-", cwd=project.path / "lib")
    project.commit("change")

    def build(*arguments):
        return project.build("--base=main...", *arguments, cwd=project.path / "src")

    outcome = build()
    (before,), (after,) = outcome.job["base"]["resources"], outcome.job["resources"]
    assert (outcome.code, before["spill_bytes"], after["spill_bytes"] > 0) == (0, 0, True)
    assert f"0 -> {after['spill_bytes']}" in outcome.stdout
    rules = {"regression": {"fail_on": ["new_spill", "lost_occupancy"]}}
    project.write({"src/gpuci.yml": config | rules})
    assert build().job["message"] == (
        f"mix spills {after['spill_bytes']} bytes, up from 0; "
        "mix reaches 50% occupancy, down from 100%"
    )
    project.write({"src/gpuci.yml": config | rules | {"nvcc_flags": "-DKEPT=4"}})
    assert "no kernel's resources have changed" in build().stdout

    shallow = project.base / "shallow"
    flags = ("--quiet", "--depth=1", "--recurse-submodules", "--shallow-submodules")
    project.git("config", "--file=.gitmodules", "submodule.lib.url", library.as_uri())
    project.commit("change")
    project.git("clone", *flags, project.path.as_uri(), shallow)
    said = project.build("--base=main", cwd=shallow / "src").stderr
    assert "shallow, so it may lack it: run `git fetch origin main:main`" in said
    project.git("fetch", "--quiet", "--no-recurse-submodules", "origin", "main:main", cwd=shallow)
    assert "git -C ../lib fetch origin" in project.build("--base=main", cwd=shallow / "src").stderr
    assert os.listdir(project.scratch) == []
