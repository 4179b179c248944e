"""Draws a report as one web page that needs nothing else, and adds the plots."""

import base64
import functools
import hashlib
from pathlib import Path

import jinja2

from gpuci.reports import details, document, formatting
from gpuci.reports.document import Role
from gpuci.reports.html import plots
from gpuci.reports.sections import comparison, sections_of
from gpuci.results.model import AFTER_FAILURE, RunResult

_FOLDER = Path(__file__).parent
_LOG_BYTES = 64 << 10
_ALL_LOGS_BYTES = 8 << 20


def render(result: RunResult) -> str:
    sections = sorted(sections_of(result, Role.EXTRA), key=lambda each: each.role)
    problems = [problem for each in sections for problem in each.problems]
    anchors = {id(problem): f"p{number}" for number, problem in enumerate(problems, 1)}
    logs = sum(bool(problem.log) for problem in problems)
    log_bytes = min(_LOG_BYTES, _ALL_LOGS_BYTES // max(logs, 1))
    compared = comparison.compared(result)
    script = (_FOLDER / "script.js").read_text("utf-8")
    return _template().render(
        result=result,
        sections=sections,
        anchor_of=lambda problem: anchors[id(problem)],
        # A job links to the first problem that it has.
        links={job.id: anchors[id(each)] for each in reversed(problems) for job in each.jobs},
        log_of=lambda problem: details.end_of_log(problem, log_bytes).partition(AFTER_FAILURE),
        changes=[(job, each) for job, each in compared if each.change_percent is not None],
        timings=list(plots.timings(result)),
        timelines=list(plots.timelines(result)),
        gpus={target.name: formatting.hardware(target) for target in result.targets},
        style=(_FOLDER / "style.css").read_text("utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


@functools.cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"document": document, "formatting": formatting, "plots": plots}
    environment.filters["percent"] = lambda x, of=100: f"{min(max(100 * x / of, 0), 100):.2f}%"
    environment.filters["change"] = comparison.percent
    return environment.get_template("report.html.jinja")
