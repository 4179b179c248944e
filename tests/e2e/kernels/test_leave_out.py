"""Leaving one kernel of a file out."""

import pytest

from support.project import PASSING

KERNELS = """
    struct Plan { int n; };
    namespace lib { __global__ void planned(Plan plan) {} }
    template <int N> __global__ void fill(int* p) { p[N] = 1; }
"""
LAUNCH = {"kernel": "fill<n>", "params": {"n": [0, 9]}, "grid": 1, "block": 1}


def entry(file, leave_out, **more):
    launch = {**LAUNCH, "args": {"p": {"size": 1, "mode": "out"}}}
    return {"files": file, "leave_out": leave_out, "launches": launch, **more}


def test_the_rest_of_the_file_can_pass(project):
    on_cpu = {"cpu": {"leave_out": {"fill<9>": "it overruns"}}}
    kernels = [
        entry("some.cu", {"planned": "it takes a struct"}, per_target=on_cpu),
        entry("all.cu", {"lib::planned": "a", "fill": "b"}),
        entry("typo.cu", {"planed": "a"}),
        entry("instance.cu", {"fill<3>": "a"}),
        {"files": "main.cu", "leave_out": {"k": "a"}},
    ]
    files = {each["files"]: KERNELS for each in kernels} | {"main.cu": PASSING}
    project.write({**files, "gpuci.yml": {"kernels": kernels}})
    outcome = project.test("-t", "cpu")
    some, *others = outcome.jobs.values()
    assert (some["status"], [each["name"] for each in some["launches"]]) == ("pass", ["fill<0>"])
    assert "planned is left out: it takes a struct" in outcome.stdout
    assert "fill<9> is left out: it overruns" in outcome.stdout
    assert [(job["status"], job["message"][:48]) for job in others] == [
        ("skipped", "`leave_out` leaves no kernel to launch"),
        ("build_error", "`leave_out` names `planed`, which this file does"),
        ("build_error", "`leave_out` names `fill<3>`, which nothing insta"),
        ("build_error", "this file's main() decides which kernels run, so"),
    ]


@pytest.mark.extended
def test_a_build_checks_the_names_and_still_measures_the_kernel(project, cuda_home):
    kernels = [{"files": f"{name}.cu", "leave_out": {name: "a"}} for name in ("planned", "typo")]
    project.write({"planned.cu": KERNELS, "typo.cu": KERNELS, "gpuci.yml": {"kernels": kernels}})
    outcome = project.build("--arch", "80")
    assert outcome.statuses == {"planned.cu": "pass", "typo.cu": "build_error"}
    assert [each["kernel"] for each in outcome.jobs["planned.cu"]["resources"]] == ["lib::planned"]
