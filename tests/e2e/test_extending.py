"""The examples of docs/internals/extending.md: each is one module and one line."""

import re
import shutil
from xml.etree import ElementTree

import pytest

from gpuci.shipped import PACKAGE
from support.docs import DOCS
from support.project import PASSING

REGISTRY = re.compile(r"^(KINDS|ANALYSES|SECTIONS)\b.* = [\[{(]\n", re.MULTILINE)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    package = shutil.copytree(PACKAGE, folder / "gpuci")
    page = (DOCS / "internals/extending.md").read_text()
    for name, code in re.findall(r"```\w+\n# (\S+)\n(.*?)```", page, re.DOTALL):
        if (path := package / name).exists():
            (line,) = code.splitlines()
            code, places = REGISTRY.subn(rf"\g<0>{line[1:]}\n", path.read_text())
            assert places == 1
        path.write_text(code)
    return folder


@pytest.fixture
def extended(project, source):
    project.env["PYTHONPATH"] = str(source)
    project.command.insert(1, "-P")  # any other command than the usual one starts afresh
    project.write({"k.cu": PASSING})
    return project


def run_with_reports(project, *arguments):
    paths = {name: project.base / name for name in ("markdown", "html", "junit")}
    outcome = project.test(*arguments, *(f"--{name}={path}" for name, path in paths.items()))
    return outcome, {"terminal": outcome.stdout} | {k: v.read_text() for k, v in paths.items()}


@pytest.mark.parametrize("is_remote", [False, True])
def test_a_new_kind_gets_base_and_all_four_reports(extended, request, is_remote):
    if is_remote:
        target = request.getfixturevalue("sshd").target(device="cpu")
        extended.write({"gpuci.yml": {"targets": [target]}})
    extended.write({"slower.bench": "echo 10", "same.bench": "echo 5", "mended.bench": "exit 1"})
    extended.commit()
    extended.write({"slower.bench": "echo 13", "mended.bench": "echo 1", "new.bench": "echo 2"})
    extended.write({"broken.bench": "exit 1"})
    outcome, reports = run_with_reports(extended, "--base=main")

    failed = {"slower.bench", "broken.bench"}
    assert outcome.code == 1
    assert {name for name, status in outcome.statuses.items() if status != "pass"} == failed
    compared = {
        name.removesuffix(".bench"): (job["base"]["state"], job["benchmarks"][0]["verdict"])
        for name, job in outcome.jobs.items()
        if job["benchmarks"]
    }
    assert compared == {
        "slower": ("compared", "slower"),
        "same": ("compared", "same"),
        "mended": ("broken", "inconclusive"),
        "new": ("new", "new"),
    }
    for report in reports.values():
        assert all(name in report for name in outcome.jobs), report
        assert "+30.0%" in report
    cases = ElementTree.fromstring(reports["junit"]).iter("testcase")
    assert {each.get("name") for each in cases if each.find("failure") is not None} == failed


def test_a_new_analysis_and_a_new_section(extended):
    unset = "int main() { return ((volatile char*)malloc(1 << 20))[9]; }"
    extended.write({"unset.cu": unset})
    outcome, reports = run_with_reports(extended)
    assert outcome.statuses == {"k.cu": "pass", "unset.cu": "fail"}
    assert outcome.jobs["unset.cu"]["message"] == "it depends on host memory that it never set"
    assert all("Seconds" in reports[name] for name in ("terminal", "markdown", "html"))
