"""What a run may do with code that is not the repository's own. It guards against accidents."""

from gpuci.github.context import Context
from gpuci.github.inputs import Inputs

# These run with the repository's secrets and its default branch's cache, whoever triggered them.
_PRIVILEGED_EVENTS = ("pull_request_target", "workflow_run", "issue_comment")


def refusal(context: Context, inputs: Inputs) -> str | None:
    if not context.is_fork or not inputs.runs_code or inputs.allow_forks != "false":
        return None
    if context.event in _PRIVILEGED_EVENTS:
        place = f"under `{context.event}`, where it could read the repository's secrets"
        fix = "Use `pull_request`"
        if context.event == "issue_comment":
            place += ", and that event does not say whose a pull request is"
    elif not context.is_hosted:
        place = "on a self-hosted runner, which it could take over"
        fix = "Run forks on a hosted runner"
    else:
        return None
    return f"a fork's code is not run {place}. {fix}, or opt in with `allow-forks`."


def is_kept_off_gpus(context: Context, inputs: Inputs, has_ssh_key: bool) -> bool:
    if context.is_fork:
        return inputs.allow_forks != "true"
    # Dependabot gets only Dependabot secrets. Without a key, every login would fail.
    return context.is_dependabot and context.is_hosted and not has_ssh_key


def may_write_caches(context: Context) -> bool:
    return not context.is_fork and not context.is_dependabot
