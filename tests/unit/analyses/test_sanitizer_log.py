"""What compute-sanitizer's logs mean, in the layouts of CUDA 11, 12 and 13."""

import pytest

from gpuci.analyses.sanitizer.frames import in_project
from gpuci.analyses.sanitizer.log import read_log
from gpuci.analyses.sanitizer.verdict import ToolRun, judge_tool
from gpuci.config.models import Config, KernelSettings
from gpuci.config.targets import LocalTarget
from gpuci.jobs.selection import Selection
from gpuci.kernels.plan import plan_tests
from gpuci.machine.client import StepResult
from support.sanitizer import UNSET, log, overrun, race, race_summary

SOURCES = {"k.cu", "lib/k.cu", "lib/my math.cuh", "../common/a.h", "x/twice.h", "y/twice.h"}
TEMPLATE = "void ns::fill<(int)32, unsigned int>(T2 *, void (*)(int))"


def only_finding(*reports):
    parsed = read_log(log(*reports), SOURCES)
    assert (parsed.faults, parsed.complaints, parsed.unseen_errors) == ([], [], 0)
    (finding,) = parsed.findings
    return finding


@pytest.mark.parametrize(
    ("written", "where", "kernel"),
    [
        ("0x00000070 in /run/lib/k.cu:2:ns::fill(float*)", "lib/k.cu:2", "ns::fill"),
        ("0x70 in ns::fill(float *)", "", "ns::fill"),
        ("fill(float *):0x70 in k.cu:2", "k.cu:2", "fill"),
        (f"{TEMPLATE}+0x70 in /run/./k.cu:2", "k.cu:2", "ns::fill<32, unsigned int>"),
        ("(anonymous namespace)::fill()+0x70 in my math.cuh:2", "lib/my math.cuh:2", "fill"),
        ("[clone fill(int)] helper()+0x70 in /usr/x.h:2", "/usr/x.h:2", "helper"),
        ("fill+0x70", "", "fill"),
        ("0x70", "", None),
    ],
)
def test_places(written, where, kernel):
    finding = only_finding(overrun(written), overrun(written, thread=9))
    assert (finding.where, finding.kernel) == (where, kernel)
    assert (finding.block, finding.thread) == ((31, 0, 0), (8, 0, 0))
    assert finding.message == "a write of 4 bytes at byte 4000 of an allocation of 4000 bytes"


@pytest.mark.parametrize(
    "frames",
    [
        ("Device Frame:/run/k.cu:5:step(int) (step(int) : 0x10)", "Device Frame:outer(int) [0x20]"),
        ("Device Frame:/run/k.cu:5:step(int) [0x10]", "Device Frame:/run/k.cu:9:outer() [0x20]"),
        ("    Device Frame: step(int)+0x10 in k.cu:5", "    Device Frame: outer()+0x20 in k.cu:9"),
    ],
)
def test_the_line_is_the_projects_innermost_and_the_kernel_the_outermost(frames):
    inner = "at __syncwarp(unsigned int)+0x8 in /cuda/include/intrinsics.hpp:70"
    lines = ("Barrier error detected. Invalid arguments", inner, *frames, "Host Frame: main [0x1]")
    finding = only_finding("\n    ".join(lines))
    assert (finding.kind, finding.where, finding.kernel) == (
        "barrier_divergence",
        "k.cu:5",
        "outer",
    )


@pytest.mark.parametrize(
    ("heading", "detail", "kind", "said"),
    [
        ("Invalid __shared__ read of size 16", "0x8 is misaligned", "misaligned", "at 0x8, which"),
        (
            "Invalid __local__ atomic of size 1",
            "0x8 is out of bounds",
            "out_of_bounds",
            "an atomic",
        ),
        ("Use-after-free on allocation of size 8 bytes", "0x8", "use_after_free", "of size 8"),
        ("Malloc/Free error encountered : Double free", "0x8", "use_after_free", "Double free"),
        ("Invalid Address Space", "0x8", "wrong_address_space", "Space"),
        ("Potential invalid __shared__ read of size 4", "0x8 is located in", "race", "located"),
        (
            "Invalid __global__ read of size 4 bytes",
            "0x8 is out of bounds\n    and is by the nearest allocation at 0x7f00000 of size 4",
            "out_of_bounds",
            "freed, or the host's",
        ),
    ],
)
def test_kinds(heading, detail, kind, said):
    # Names are the user's, so they must not decide the kind.
    finding = only_finding(f"{heading}\n    at misaligned()+0x1 in k.cu:1\n    Address {detail}")
    assert (finding.kind, finding.severity, said in finding.message) == (kind, "error", True)


def test_races_keep_their_level_and_each_partner():
    old = """
        WARN: (Warp Level Programming) Race reported between Read access at 0x1 in /r/k.cu:7:f(int)
            and Write access at 0x2 in /r/k.cu:8:f(int) [4 hazards]
            and Write access at 0x3 in /r/lib/k.cu:9:f(int) [1,024 hazards]
    """
    parsed = read_log(log(race(), old, summary=race_summary(3, 2)), SOURCES)
    assert [(each.severity, each.where, each.other.where) for each in parsed.findings] == [
        ("error", "k.cu:2", "k.cu:3"),
        ("warning", "k.cu:7", "k.cu:8"),
        ("warning", "k.cu:7", "lib/k.cu:9"),
    ]
    assert (parsed.unseen_errors, parsed.unseen_warnings) == (2, 1)


def test_nothing_that_it_says_or_counts_is_lost():
    summary = "ERROR SUMMARY: 1,004 errors\nERROR SUMMARY: 1,000 errors were not printed. Ask"
    harness = overrun("void gpuci::detail::hold_gate<void>(volatile Gate *)+0x10")
    reports = UNSET, harness, "Stack overflow\n    at f()+0x1 in k.cu:4", "Error: something new"
    parsed = read_log(log(*reports, summary=f"{summary}\n\n7 errors were skipped."), SOURCES)
    assert [(each.kind, each.severity) for each in parsed.findings] == [
        ("uninitialized_read", "warning")
    ]
    assert parsed.faults == ["k.cu:4: Stack overflow"]
    assert (parsed.complaints, parsed.unseen_errors) == (["Error: something new"], 1007)
    assert not read_log(log(UNSET, summary=""), SOURCES).has_summary


def test_a_name_that_fits_two_files_is_given_to_neither():
    found = [in_project(name, SOURCES) for name in ("twice.h", "/r/y/twice.h", "/r/common/a.h")]
    assert found == [None, "y/twice.h", "../common/a.h"]


FLOOD = "ERROR SUMMARY: 9000 errors"
ASSERTION = log("Warp assert\n    at f()+0x1 in k.cu:4")
NEVER_ATTACHED = "Target application terminated before first instrumented API call"


@pytest.mark.parametrize(
    ("tool", "text", "given", "status", "said"),
    [
        ("memcheck", log(), {}, "pass", ""),
        ("memcheck", "", {}, "error", "has no summary"),
        ("memcheck", log(NEVER_ATTACHED, summary=""), {}, "error", NEVER_ATTACHED),
        (
            "racecheck",
            log("Error: no such device", summary=race_summary(0, 0)),
            {},
            "error",
            "such",
        ),
        ("initcheck", log(summary=FLOOD), {}, "error", "9,000 more"),
        ("initcheck", log(UNSET, summary=FLOOD), {}, "pass", "8,999 more"),
        ("initcheck", log(UNSET, summary=FLOOD), {"checks": "strict"}, "error", "8,999 more"),
        ("memcheck", log(overrun(), summary=FLOOD), {}, "error", "8,999 more"),
        ("racecheck", log(race("Warning"), summary=race_summary(0, 5)), {}, "pass", "4 more"),
        ("racecheck", log(race("Warning"), summary=race_summary(1, 1)), {}, "error", "1 more"),
        ("memcheck", log(overrun()), {"code": 1}, "pass", "what follows one is unchecked"),
        ("memcheck", ASSERTION, {}, "fail", "k.cu:4: Warp assert"),
        ("memcheck", ASSERTION, {"allow_gpu_errors": True}, "pass", "unchecked"),
        ("initcheck", log(UNSET), {"code": 3}, "fail", "the program exited with 3"),
        ("synccheck", log(), {"outcome": "timeout"}, "timeout", "limit of 1200 s"),
    ],
)
def test_a_tool_passes_only_what_it_saw_to_its_end(tool, text, given, status, said):
    """Any finding that would fail has been suppressed."""
    ending = StepResult.model_validate({"outcome": "exited", "code": 0, "seconds": 1, **given})
    settings = KernelSettings(
        **{k: v for k, v in given.items() if k not in StepResult.model_fields}
    )
    target = LocalTarget(name="gpu", provider="local")
    (job,) = plan_tests(Config(), {"k.cu": settings}, Selection(targets=[target]))
    verdict = judge_tool(
        ToolRun(tool, ending, read_log(text, SOURCES)), job, settings.allow_gpu_errors
    )
    assert (verdict.status, said in verdict.message) == (status, True), verdict
