"""`gpuci plan --matrix` divides the work, and `gpuci report` joins the results."""

import json
import re

import pytest

from gpuci.results.merging import merge
from support.gpu_host import add_shell_tools
from support.results import job, result

TARGETS = [{"name": name, "host": "127.0.0.1"} for name in ("h100", "amd: mi300")]


def test_a_matrix_has_only_legs_with_work(project):
    suites = [{"name": "wheel", "targets": "cpu", "run": "true"}]
    suites += [{"name": "one", "needs": "wheel", "run": "true"}]
    suites += [{"name": "two", "targets": "h100", "run": "true"}]
    config = {"targets": TARGETS, "suites": suites, "kernels": "k.cu", "archs": [90, 80, "gfx942"]}
    project.write({"gpuci.yml": config, "k.cu": ""})

    def legs(*arguments):
        return json.loads(project.run("plan", "--matrix", *arguments).stdout)["include"]

    assert legs("target")[1] == {"name": "amd__mi300", "target": "amd: mi300"}
    assert legs("arch") == [{"name": arch, "arch": arch} for arch in ("sm_80", "sm_90")]
    names = [leg["name"] for leg in legs("target,shard=3")]
    assert names == ["h100-2of3", "h100-3of3", "amd__mi300-2of3"]
    assert legs("target,shard=3", "--untrusted") == [
        {"name": f"all-{n}of3", "target": "", "shard": f"{n}/3"} for n in (1, 2)
    ]
    for axes in ("gpu", "shard=0", "shard=257", "arch,shard=2"):
        assert project.run("plan", "--matrix", axes).code == 2


def test_shards_merge_with_their_tests_and_a_missing_one_fails(project):
    add_shell_tools(project)
    report = '<testsuite><testcase name="t$N"/></testsuite>'.replace('"', '\\"')
    run = f'echo "{report}" > $GPUCI_OUTPUT/r.xml; echo no > $GPUCI_OUTPUT/result.json'
    project.suites({"matrix": {"N": [1, 2]}, "run": run, "junit": "$GPUCI_OUTPUT/r.xml"})
    for shard in (1, 2):
        project.run("run", "--shard", f"{shard}/2", "--log-dir", f"legs/{shard}")
    (project.path / "legs").rename(project.path / "moved")
    outcome = project.run("report", "moved", "moved/1/result.json", "--junit", "all.xml")
    assert (outcome.code, "PASSED: 2 passed" in outcome.stdout) == (0, True)
    assert re.findall(r'testcase name="(\w+)', (project.path / "all.xml").read_text()) == [
        "t1",
        "t2",
    ]
    outcome = project.run("report", "moved", "--expect", 3, "--junit", "all.xml")
    assert (outcome.code, "only 2 of 3 legs" in outcome.stdout) == (1, True)
    assert 'errors="1"' in (project.path / "all.xml").read_text()


def test_one_leg_never_hides_another():
    merged = merge(
        [
            result(job("a.cu", "fail")),
            result(job("b.cu")),
            result(job("a.cu"), title="py3.12"),
            result(job("c.cu"), gpu="NVIDIA B200"),
        ]
    )
    assert {each.id: each.status for each in merged.jobs} == {
        "test:a.cu@h100": "fail",
        "test:b.cu@h100": "pass",
        "test:a.cu@h100 (py3.12)": "pass",
        "test:c.cu@h100 #2": "pass",
    }


def test_a_result_cannot_bring_in_a_file_from_elsewhere(project):
    project.write({"private/1-secret.log": "hunter2", "leg/.env": "hunter2"})
    (project.path / "leg/2-link.log").symlink_to("../private/1-secret.log")
    logs = [project.path / "private/1-secret.log", "../private/1-secret.log", "2-link.log", ".env"]
    jobs = [job(f"{n}.cu", "fail", message=str(n), log=str(log)) for n, log in enumerate(logs)]
    project.write({"leg/result.json": result(*jobs, job("k", kind="build", arch="?")).to_json()})
    outcome = project.run("report", "leg", "--html", "out/r.html", "--log-dir", "out")
    assert "FAILED: 1 passed, 4 failed" in outcome.stdout
    assert not [path for path in (project.path / "out").iterdir() if "hunter2" in path.read_text()]


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda text: text[:-50], "not a result that --json wrote: Invalid JSON"),
        (lambda text: text.replace('"format": 1', '"format": 2'), "needs a newer gpuci"),
        (lambda text: text.replace("1.5", "1e999"), "run_seconds"),
        (lambda text: text.replace('"name": "h100"', '"name": "x"'), "not among its targets"),
        (lambda text: text.replace("abc", "def"), "different commits, abc and def"),
    ],
)
def test_what_cannot_be_merged_is_named(project, change, said):
    text = result(job("k.cu", run_seconds=1.5), commit="abc").to_json()
    project.write({"a.json": text, "b.json": change(text)})
    outcome = project.run("report", "a.json", "b.json")
    assert (outcome.code, said in outcome.stderr) == (1, True)


def test_dividing_a_run_changes_neither_its_jobs_nor_its_verdict():
    one, other = (result(job("wheel", kind="run"), job(name)) for name in ("a.cu", "b.cu"))
    assert [each.id for each in merge([one, other]).jobs] == [
        "run:wheel@h100",
        "test:a.cu@h100",
        "test:b.cu@h100",
    ]
    idle = result(job("c.cu", "skipped", "b200"))
    assert (merge([one, idle]).passed, merge([idle]).passed) == (True, False)
    assert "nothing passed" in merge([one, idle]).targets[1].warnings[0]
    assert not merge([one, one], expected=2).passed
