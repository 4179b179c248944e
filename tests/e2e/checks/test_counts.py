"""Sectors and bank conflicts, against figures worked out from the programming guide's rules."""

import re
from pathlib import Path

import pytest

from support import components
from support.project import ProjectFolder

PROGRAMS = Path(__file__).with_name("programs")
LINES = dict(enumerate((PROGRAMS / "traffic.cu").read_text().splitlines(), 1))
FIGURES = {
    "global": ("global_requests", "sectors"),
    "shared": ("shared_requests", "bank_conflicts"),
}


@pytest.fixture(scope="module")
def kernels(tmp_path_factory):
    components.require("g++")
    project = ProjectFolder(tmp_path_factory.mktemp("counts"))
    job = project.test("traffic.cu", "--counts", cwd=PROGRAMS).job
    return {each["kernel"]: each for each in job["counts"]}


def test_padding_a_tile_ends_its_992_conflicts(kernels):
    assert kernels["transpose<0>"]["bank_conflicts"] == 992
    assert kernels["transpose<1>"]["bank_conflicts"] == 0
    assert kernels["transpose<0>"]["sectors"] == kernels["transpose<1>"]["sectors"] == 256


def test_each_line_counts_what_its_comment_says(kernels):
    expected = {
        number: dict(zip(FIGURES[mark[1]], (int(mark[2]), int(mark[3])), strict=True))
        for number, text in LINES.items()
        if (mark := re.search(r"// (global|shared): (\d+) (\d+)", text))
    }
    counted = {
        line["line"]: {name: line[name] for name in expected.get(line["line"], ())}
        for kernel in ("global_memory", "shared_memory")
        for line in kernels[kernel]["lines"]
    }
    assert counted == expected


@pytest.mark.parametrize(
    ("name", "figures"),
    [("not_exact", ["sectors", "bank_conflicts"]), ("unknown_rounds", ["sectors", "sectors"])],
)
def test_what_is_not_exact_is_left_out(kernels, name, figures):
    kernel = kernels[name]
    assert not set(figures) & set(kernel)
    for line, absent in zip(kernel["lines"], figures, strict=True):
        assert absent not in line
        assert LINES[line["line"]].rpartition(" ")[2] in line["left_out"]


@pytest.mark.extended
def test_a_change_that_breaks_coalescing_shows_against_the_base(project):
    copy = "__global__ void copy(const float* x, float* y) {\n  y[threadIdx.x] = x[%s];\n}\n"
    arguments = {"x": {"size": 256}, "y": {"size": 32, "mode": "out"}}
    launch = {"kernel": "copy", "params": {"n": 32}, "grid": 1, "block": "n", "args": arguments}
    config = {"counts": True, "kernels": {"files": "copy.cu", "launches": launch}}
    project.write({"gpuci.yml": config, "copy.cu": copy % "threadIdx.x"})
    project.commit()
    project.write({"copy.cu": "\n" + copy % "8 * threadIdx.x"})
    report = project.base / "comment.md"
    outcome = project.test("--base", "main", "--markdown", report)
    (before,), (after,) = outcome.job["base"]["counts"], outcome.job["counts"]
    assert (after["kernel"], before["sectors"], after["sectors"]) == ("copy n=32", 8, 36)
    assert outcome.code == 0
    assert "warnings" not in outcome.result["targets"][0]
    assert "copy.cu:3" in report.read_text()
    assert "worse memory counts" in outcome.stdout
