"""Shows a result on GitHub: in the run, and on the pull request."""

import hashlib
import os
import re
from contextlib import closing

from gpuci.github import annotations, comment, runner, sections
from gpuci.github.api import Api, Refused
from gpuci.github.context import Context
from gpuci.github.runner import Annotation
from gpuci.github.sections import Section
from gpuci.reports import details, gfm, markdown
from gpuci.reports.markdown import Links
from gpuci.reports.sections import problems
from gpuci.results.model import RunResult

_MOST_GROUPS = 30
_GROUP_BYTES = 128 << 10


def show_in_run(result: RunResult, context: Context) -> None:
    for problem in problems.failures(result)[:_MOST_GROUPS]:
        if log := details.end_of_log(problem, _GROUP_BYTES):
            runner.print_group(f"{problem.level.replace('_', ' ')}: {problem.title}", log)
    for annotation in annotations.errors(result):
        runner.annotate("error", annotation)
    for annotation in annotations.warnings(result):
        runner.annotate("warning", annotation)
    links = Links(source=_source_url(result, context))
    runner.add_summary(gfm.joined(markdown.parts(result, markdown.MOST_BYTES, links)))


def show_on_pull_request(
    result: RunResult, context: Context, token: str, step_id: str, matrix_jobs: int = 1
) -> None:
    """A failure to post is only a warning, since the verdict stands without the comment.

    `step_id` tells this step from the job's other steps, and from the other matrix jobs.
    """
    identity = f"{context.workflow}\n{context.job}\n{step_id}".encode(errors="replace")
    links = Links(context.run_url, _source_url(result, context), _tested(result, context))
    section = Section(
        leg=hashlib.sha256(identity).hexdigest()[:12],
        commit=context.commit,
        run=context.run,
        passed=result.passed,
        parts=markdown.parts(result, sections.room_for_one_of(matrix_jobs, result.passed), links),
    )
    try:
        if not (token := token.strip()) or not token.isascii():
            raise Refused("there is no usable token")
        with closing(Api(context.api_url, token)) as api:
            comment.post(api, context, section)
    except Refused as error:
        fix = _fix_for_403(context) if error.status == 403 else "The verdict stands"
        runner.annotate("warning", Annotation(f"The comment was not posted: {error}. {fix}."))


def comment_from_command_line(result: RunResult) -> None:
    context = Context.of(os.environ)
    if context.has_pull_request:
        show_on_pull_request(result, context, os.environ.get("GITHUB_TOKEN", ""), "report")
    else:
        why = "There is no comment, since this run is for no pull request."
        runner.annotate("warning", Annotation(why))


def _tested(result: RunResult, context: Context) -> str:
    """Warns if another commit was tested. `pull_request_target` checks out the base."""
    head, tested = context.commit[:7], result.commit
    if tested in (None, context.commit, *context.merges) or context.event == "workflow_run":
        return f"at {head}"
    return f"⚠️ **this tested {gfm.code(str(tested)[:7])}, and not the pull request's {head}**"


def _fix_for_403(context: Context) -> str:
    if context.event == "pull_request" and (context.is_fork or context.is_dependabot):
        return "A fork's token is read-only, as is Dependabot's. The report is in the summary"
    return "Give the job `permissions: {pull-requests: write}`, or set `post-comment: false`"


def _source_url(result: RunResult, context: Context) -> str | None:
    is_commit = re.fullmatch(r"[0-9a-f]{40,64}", result.commit or "")
    return f"{context.repository_url}/blob/{result.commit}" if is_commit else None
