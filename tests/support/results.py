"""Results made to order, and Markdown read back as GitHub's own parser sees it."""

from html.parser import HTMLParser

import cmarkgfm
from cmarkgfm.cmark import Options

from gpuci.results.model import JobResult, RunResult, TargetResult

# All that could be obeyed by a browser, by Markdown, by a terminal or by the runner.
HOSTILE = (
    "<script>alert(1)</script></pre></details><img src=x onerror=alert(1)> \"' a|b \\| ``` "
    "@octocat #1 [x](http://evil.example) $x$ \x1b]0;title\x07 ##[error]old\n"
    "::error::new\n```\n\n<!-- leg abc def 9.9 passed -->\n<!-- part -->\n# heading"
)
# A shell command that reports $T as a suite's one metric.
WRITE_TIME = """printf '{"metrics": [{"name": "t", "value": %s, "unit": "us"}]}' $T >m.json"""


def job(name, status="pass", target="h100", kind="test", **fields):
    arch = f":{fields['arch']}" if kind == "build" else ""
    fields = {"message": "", "suite": name if kind == "run" else None, **fields}
    job_id = f"{kind}:{name}@{target}{arch}"
    return JobResult(id=job_id, name=name, target=target, status=status, **fields)


def result(*jobs, gpu="NVIDIA H100", **fields):
    targets = [
        TargetResult(name=name, provider="ssh", device="gpu", gpu=gpu)
        for name in dict.fromkeys(each.target for each in jobs)
    ]
    return RunResult(gpuci="0", started="2026-01-01", targets=targets, jobs=list(jobs), **fields)


def verdicts(saved_job):
    return {each["name"]: each["verdict"] for each in saved_job["benchmarks"]}


def saying_everywhere(text):
    kernel = {"kernel": text, "registers": 1, "spill_bytes": 1, "stack_bytes": 0, "shared_bytes": 0}
    times = {"median_ms": 1, "min_ms": 1, "max_ms": 2, "samples_ms": [1, 2], "method": "gated"}
    every = {"message": text, "notes": [text], "output": text, "target": text}
    place = {"file": text, "line": 1, "text": text}
    metric = {"name": text, "method": "reported", "value": 2, "unit": text}
    slower = {"verdict": "slower", "change_percent": 100, "base_value": 1, **metric}
    metrics = [metric, slower, {**metric, "verdict": "inconclusive", "reason": text}]
    base = {"state": "broken", "message": text, "name": text, "resources": [kernel]}
    resources = [kernel | {"registers": 2}]
    points = [{"commit": text, "value": value} for value in (1, 2)]
    trend = {"points": points, **dict.fromkeys(("job", "name", "target", "gpu", "unit"), text)}
    side = {"file": text, "line": 1, "source": text, "thread": (0, 0, 0)}
    error = {"kind": "race", "message": text, "kernel": text, "other": side, **side}
    findings = [error, error | {"line": 2, "severity": "warning"}]
    findings.append(error | {"line": 3, "suppressed": text})

    def counts(sectors):
        figures = {"global_requests": 1, "sectors": sectors, "left_out": text}
        line = {"file": text, "line": 1, "source": text, **figures}
        return [{"kernel": text, "launches": 1, "lines": [line], **figures}]

    checked = {"findings": findings, "counts": counts(32)}
    made = result(
        job(f"{text} 3", kind="run", benchmarks=metrics, base=base, resources=resources, **every),
        job(
            text,
            "build_error",
            kind="build",
            arch=text,
            diagnostics=[{"severity": "error", **place}],
            **every,
        ),
        job(f"{text} 2", kind="build", arch="sm_90", resources=[kernel], **every),
        job(text, "fail", benchmarks=[{"name": text, "warnings": [text], **times}], **every),
        job(
            f"s{text}",
            "fail",
            kind="run",
            tests={"passed": 0, "failed": 1, "skipped": 0},
            failed_tests=[{"name": text, "message": text, **place}],
            spans=[{"start": 0, "seconds": 1, "gpus": [text]}],
            **every,
        ),
        job(
            f"{text} 4", "fail", base={"state": "compared", "counts": counts(4)}, **checked, **every
        ),
        gpu=text,
        **dict.fromkeys(("title", "commit", "ref"), text),
        errors=[text],
        base={"ref": text, "commit": text, "removed": [text]},
        trends=[trend],
    )
    made.targets[0].warn(text)
    return made


class Rendered(HTMLParser):
    def __init__(self, markdown):
        super().__init__()
        # Every tag, the text that is outside code, and the cells in each row of each table.
        self.tags, self.prose, self.tables, self.links, self._open = [], "", [], [], []
        self.feed(cmarkgfm.github_flavored_markdown_to_html(markdown, Options.CMARK_OPT_UNSAFE))
        assert self._open == []

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self._open.append(tag)
        self.links += [value for name, value in attributes if name == "href"]
        if tag == "table":
            self.tables.append([])
        elif tag == "tr":
            self.tables[-1].append([])
        elif tag in ("td", "th"):
            self.tables[-1][-1].append("")

    def handle_endtag(self, tag):
        assert self._open.pop() == tag

    def handle_data(self, data):
        if not {"code", "pre"} & set(self._open):
            self.prose += data
        if {"td", "th"} & set(self._open):
            self.tables[-1][-1][-1] += data
