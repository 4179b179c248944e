"""Memory counts: their tables, and the lines that are blamed for a change."""

import pytest

from gpuci.github import annotations
from gpuci.reports import junit, markdown, terminal
from gpuci.reports.sections import comparison
from support.results import Rendered, job, result

FIGURES = ("global_requests", "sectors", "shared_requests", "bank_conflicts")
BASE = {"ref": "main", "commit": "abcdef123"}
LOAD, STRIDED = ("x = a[i];", 32, 128, 0, 0), ("x = a[8 * i];", 32, 1024, 0, 0)
GATHER, STORE = ("y = b[j];", 32, 1024, 0, 0), ("c[i] = x;", 32, 128, 0, 0)


def kernel(*rows, name="k", first=1, file="k.cu"):
    lines = [
        {"file": file, "line": line, "source": source, **dict(zip(FIGURES, figures, strict=True))}
        for line, (source, *figures) in enumerate(rows, first)
    ]
    columns = {key: [line[key] for line in lines] for key in FIGURES}
    totals = {key: sum(each) for key, each in columns.items() if None not in each}
    return {"kernel": name, "launches": 1, "lines": lines, **totals}


def compared(old, new, **base):
    side = {"state": "compared", "counts": old, **base}
    return result(job("k.cu", target="cpu", counts=new, base=side), base=BASE)


SECTORS = "in k, sectors a request rose from 4 to 32"
CONFLICTS = "in k, bank conflicts a request rose from 0 to 31"


@pytest.mark.parametrize(
    ("old", "new", "blamed"),
    [
        ([LOAD, GATHER], [STRIDED, GATHER], {11: SECTORS}),
        ([LOAD, GATHER], [STORE, GATHER, (LOAD[0], *STRIDED[1:])], {13: SECTORS}),
        ([LOAD], [LOAD, GATHER, STORE], {12: SECTORS}),
        ([LOAD, STORE], [GATHER], {11: SECTORS}),
        ([("s = t[x];", 0, 0, 32, 0)], [("s = t[x];", 0, 0, 32, 992)], {11: CONFLICTS}),
        ([LOAD], [LOAD, ("s = t[x];", 0, 0, 32, 992)], {12: CONFLICTS}),
        pytest.param([LOAD, GATHER], [("reworded", *GATHER[1:]), STORE], {}, id="reworded"),
        pytest.param([GATHER], [(GATHER[0], *LOAD[1:]), GATHER], {}, id="the same text twice"),
        pytest.param([LOAD], [(LOAD[0], 64, 256, 0, 0)], {}, id="more work"),
        pytest.param([STRIDED], [LOAD], {}, id="better"),
        pytest.param([(LOAD[0], 32, None, 0, 0)], [STRIDED], {}, id="left out"),
    ],
)
def test_the_lines_whose_requests_cost_more_are_annotated(old, new, blamed):
    run = compared([kernel(*old)], [kernel(*new, first=11)])
    assert {each.line: each.text for each in annotations.warnings(run)} == blamed
    assert run.passed


def test_the_worst_kernel_leads_the_comment_and_the_terminal(capsys):
    names = ("same", "busier", "worse", "gone")
    old = [kernel(LOAD, STORE, name=name, file="old.cu") for name in names]
    new = [
        kernel(LOAD, STORE, name="same"),
        kernel((LOAD[0], 3200, 12800, 0, 0), STORE, name="busier"),
        kernel(STRIDED, STORE, name="worse", first=7),
    ]
    run = compared(old, new, name="old.cu")
    verdict, unfolded, _ = markdown.parts(run, 65_000, markdown.Links())
    assert verdict.endswith("1 kernel with worse memory counts, 2 kernels with other memory counts")
    _, *rows = Rendered(unfolded).tables[0]
    assert [row[0] for row in rows] == ["worse", "↳ k.cu:7", "busier", "↳ k.cu:1", "gone"]
    assert rows[1][1:] == [STRIDED[0], "32", "128 → 1,024", "⚠️ 4 → 32", "0", "0"]
    terminal.print_report(run, verbose=False)
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.split("\n")]
    assert "- k.cu:7 32 128 -> 1,024 4 -> 32 0 0 x = a[8 * i];" in lines
    assert "k.cu:7: warning: in worse, sectors a request rose from 4 to 32" in lines


def test_the_tally_when_counts_are_all_that_was_compared():
    same = compared([kernel(LOAD)], [kernel(LOAD, first=5)])
    assert comparison.tally(same) == "no kernel's memory counts have changed"
    assert (
        comparison.tally(compared(None, [kernel(LOAD)], state="broken")) == "nothing was compared"
    )


def test_an_absent_figure_is_left_out_with_its_reason(capsys):
    counted = kernel(("x = t[a[i]];", 32, None, 32, 0))
    counted["lines"][0]["left_out"] = "its lanes diverge"
    run = result(job("k.cu", counts=[counted]))
    row = Rendered(markdown.render(run)).tables[-1][-1]
    assert row[1:] == [
        "x = t[a[i]]; left out: its lanes diverge",
        "32",
        *["left out"] * 2,
        "32",
        "0",
    ]
    terminal.print_report(run, verbose=False)
    for text in (capsys.readouterr().out, junit.render(run)):
        assert "counts, not times" in text
        assert (text.count("left out"), text.count("its lanes diverge")) == (5, 1)
