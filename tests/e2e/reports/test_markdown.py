"""The Markdown, as GitHub's own parser reads it."""

from hypothesis import example, given
from hypothesis import strategies as st

from gpuci.reports import markdown
from gpuci.util.text import one_line
from support.results import HOSTILE, Rendered, job, result, saying_everywhere

PIECES = [*"`|\\<>&*_[]()!#@$~: \t\r\n\x00\x1b\u202e", "```", "</pre>", "<!--", "www.a.org", "&lt;"]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map(lambda pieces: f"x{''.join(pieces)}y"))
@example(HOSTILE)
def test_text_changes_nothing_but_what_is_in_code(text):
    page, plain = (Rendered(markdown.render(saying_everywhere(each))) for each in (text, "x"))
    assert (page.tags, page.prose, page.links) == (plain.tags, plain.prose, [])
    assert page.tables[3][1][0] == one_line(text, 200).strip()


def test_the_verdict_and_failures_come_first_and_a_shared_error_is_told_once():
    def leg(arch):
        error = {
            "severity": "error",
            "file": "k.cu",
            "line": 3,
            "text": f"k.cu(3): no mma on {arch}",
        }
        return job("k.cu", "build_error", "local", "build", arch=arch, diagnostics=[error])

    fine = job("k.cu", "pass", "local", "build", arch="sm_90")
    text = markdown.render(result(fine, leg("sm_75"), leg("sm_80")))
    shown, _, folded = text.partition("<details>")
    assert shown == (
        "### ❌ FAILED: 1 passed, 2 did not build, 0 skipped, 0 unchecked\n\n`gpuci`\n\n"
        "❌ **build error** `k.cu` for `sm_75, sm_80`, at `k.cu:3`\n\n"
        "<pre>k.cu(3): no mma on sm_75</pre>\n\n"
    )
    assert "| `k.cu` | ❌ build error | ❌ build error | ✅ pass |" in folded


def test_builds_that_failed_for_different_reasons_are_told_apart():
    alike = {"kind": "build", "arch": "sm_90", "message": "the build exited with 2"}
    jobs = (job(name, "build_error", output=f"no lib{name}", **alike) for name in "ab")
    text = markdown.render(result(*jobs))
    assert ("no liba" in text, "no libb" in text) == (True, True)


def test_a_fold_counts_suites_and_not_the_items_under_them():
    item = job("unit:a.py", "fail", kind="run", suite="unit", item="a.py", attempts=1)
    text = markdown.render(result(item))
    assert "<summary>Suites (1)</summary>" in text
    assert "| ↳ `a.py` |" in text
