"""The web page, in a real browser."""

import pytest
from playwright.sync_api import sync_playwright

from gpuci.reports import html
from support import components
from support.gpu_host import GpuHost, add_shell_tools
from support.results import HOSTILE, job, result, saying_everywhere


@pytest.fixture(scope="module")
def browser():
    program = components.require("chromium")
    with sync_playwright() as playwright:
        # It can look up no host, so it reaches none.
        flags = ["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=program, args=flags)


@pytest.fixture
def visit(browser, tmp_path):
    complaints, path = [], tmp_path / "report.html"

    def visit(text, **settings):
        path.write_text(text)
        page = browser.new_page(offline=True, **settings)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, complaints.append)
        page.on("request", lambda each: each.url == path.as_uri() or complaints.append(each.url))
        page.goto(path.as_uri())
        return page

    yield visit
    assert complaints == []


def shown(page, selector):
    return page.locator(f"{selector} >> visible=true").all_inner_texts()


def test_a_runs_page_and_its_filters(project, visit):
    add_shell_tools(project)
    GpuHost(project, 2)
    run = "sleep 0.2; seq 100; test $N != 2"
    targets = [
        {"name": "here", "provider": "local"},
        {"name": "cpu", "provider": "local", "device": "cpu"},
    ]
    project.suites(
        {"name": "unit", "matrix": {"N": [1, 2, 3]}, "gpus": 1, "run": run}, targets=targets
    )
    project.run_suites("--html", "r.html", "--markdown", "r.md")
    assert "FAILED: 2 passed, 1 failed, 3 skipped" in (project.path / "r.md").read_text()
    page = visit((project.path / "r.html").read_text())
    assert shown(page, "h1") == ["Failed"]
    assert page.inner_text("#failures .log pre").split()[-100:] == [str(n + 1) for n in range(100)]
    assert (shown(page, ".lane"), len(shown(page, ".bar"))) == (["GPU-0", "GPU-1"], 3)

    page.get_by_label("1 failed").check()
    assert (shown(page, ".grid tbody th"), shown(page, ".bar")) == (["unit[2]"], ["unit[2]"])
    page.get_by_label("3 skipped").check()
    page.get_by_label("Target").select_option("cpu")
    assert (shown(page, ".grid .badge"), shown(page, "#failures")) == (["skipped"] * 3, [])
    page.get_by_role("searchbox").fill("UNIT 3")
    assert shown(page, ".grid tbody th") == ["unit[3]"]
    assert shown(page, "#remarks p") == []
    page.locator(".grid a >> visible=true").click()
    assert shown(page, "#remarks p") == ["it needs a GPU"]
    page.get_by_role("searchbox").fill("absent")
    assert shown(page, "#nothing") == ["No job matches."]


def test_timings_are_drawn_to_scale(visit):
    def timed(target, *samples):
        figures = {"min_ms": samples[0], "median_ms": samples[2], "max_ms": samples[-1]}
        benchmark = {"name": "gemm", "method": "gated", "samples_ms": samples, **figures}
        return job("k.cu", target=target, benchmarks=[benchmark])

    page = visit(html.render(result(timed("a100", 5, 6, 7, 9, 10), timed("h100", 1, 2, 2, 3, 4))))
    track = page.locator("#timings .track").last.bounding_box()

    def extent(name):
        box = page.locator(f"#timings .{name}").last.bounding_box()
        return [
            round(10 * (x - track["x"]) / track["width"])
            for x in (box["x"], box["x"] + box["width"])
        ]

    assert [extent(name) for name in ("whisker", "box", "tick")] == [[5, 10], [6, 9], [7, 7]]


def test_text_stays_text_on_a_phone_in_the_dark(visit):
    text = html.render(saying_everywhere(HOSTILE + "w" * 300))
    page = visit(text, viewport={"width": 360, "height": 700}, color_scheme="dark")
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)
    assert "<script>alert(1)</script>" in page.inner_text("#resources")
    changed_counts = "#changes table:has-text('Memory counts')"
    for part in ("#failures .finding", "#findings", changed_counts, "#counts"):
        assert "<script>alert(1)</script>" in page.inner_text(part)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(17, 20, 24)"


def test_a_comparison_and_the_trend_of_several_commits(project, visit):
    def timing(ms, **fields):
        return {
            "name": "gemm",
            "median_ms": ms,
            "min_ms": ms,
            "max_ms": ms,
            "method": "gated",
            **fields,
        }

    rounds = {"base_values": [1.98, 2, 2.02], "head_values": [2.18, 2.2, 2.22], "base_value": 2}
    change = {"change_percent": 10, "interval_percent": (8, 12), "threshold_percent": 2}
    newest = job("a.cu", "fail", benchmarks=[timing(2.2, verdict="slower", **rounds, **change)])
    results = [
        result(newest, commit="c", committed="3", base={"ref": "main", "commit": "b"}),
        result(job("a.cu", benchmarks=[timing(3)]), commit="a", committed="1"),
        result(job("a.cu", benchmarks=[timing(2)]), commit="b", committed="2"),
        result(job("a.cu", benchmarks=[timing(9)]), commit="0", committed="0", gpu="NVIDIA L4"),
    ]
    project.write({f"{number}.json": each.to_json() for number, each in enumerate(results)})
    assert project.run("report", *sorted(project.path.iterdir()), "--html=r.html").code == 1
    page = visit((project.path / "r.html").read_text())

    band, interval = (
        page.locator(f"#changes .{name}").bounding_box() for name in ("band", "interval")
    )
    assert interval["width"] == pytest.approx(band["width"], abs=1)
    assert interval["x"] == pytest.approx(band["x"] + 2.5 * band["width"], abs=2)
    points = page.locator("#trends .point").all()
    titles = [each.get_attribute("title") for each in points]
    assert titles == ["a: 3.000 ms", "b: 2.000 ms", "c: 2.200 ms"]
    slowest, fastest, last = (each.bounding_box()["y"] for each in points)
    assert slowest < last < fastest
