"""What the runner says about the run: its event, its pull request, and whose code it is."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Context:
    api_url: str
    repository: str
    repository_url: str
    event: str
    # The workflow and the job, as their file names them.
    workflow: str
    job: str
    # Under `workflow_run`, the fields below describe the run that triggered this one.
    run_url: str
    run: tuple[int, int]
    commit: str
    # The known commits that merge `commit` into the base.
    merges: list[str]
    pull_request: int | None
    # The commit that the event names as the change's base, if any.
    base: str
    # `owner:branch`, where the event is for a pull request but gives no number.
    head: str
    is_fork: bool
    is_dependabot: bool
    is_hosted: bool

    @property
    def has_pull_request(self) -> bool:
        return bool(self.pull_request or self.head)

    @classmethod
    def of(cls, env: Mapping[str, str]) -> "Context":
        path = env.get("GITHUB_EVENT_PATH")
        event = json.loads(Path(path).read_text("utf-8")) if path else {}
        repository = env.get("GITHUB_REPOSITORY", "")
        url = f"{env.get('GITHUB_SERVER_URL') or 'https://github.com'}/{repository}"
        run = int(env.get("GITHUB_RUN_ID") or 0), int(env.get("GITHUB_RUN_ATTEMPT") or 1)
        pull, earlier = event.get("pull_request") or {}, event.get("workflow_run") or {}
        source = _at(pull, "head", "repo") or earlier.get("head_repository") or {}
        origin = str(source.get("full_name", ""))
        follows_pull = str(earlier.get("event")).startswith("pull_request")
        commit = _at(pull, "head", "sha") or earlier.get("head_sha") or env.get("GITHUB_SHA")
        name = env.get("GITHUB_EVENT_NAME", "")
        checked_out = None if name == "pull_request_target" else env.get("GITHUB_SHA")
        # A deleted fork has no name, and `issue_comment` gives none. Both count as forks.
        is_change = pull or earlier or _at(event, "issue", "pull_request")
        base = (
            _at(pull, "base", "sha") or _at(event, "merge_group", "base_sha") or event.get("before")
        )
        return cls(
            api_url=env.get("GITHUB_API_URL") or "https://api.github.com",
            repository=repository,
            repository_url=url,
            event=name,
            workflow=env.get("GITHUB_WORKFLOW", ""),
            job=env.get("GITHUB_JOB", ""),
            run_url=f"{url}/actions/runs/{earlier.get('id', run[0])}",
            run=(earlier["id"], earlier.get("run_attempt", 1)) if earlier else run,
            commit=commit or "unknown",
            merges=[each for each in (pull.get("merge_commit_sha"), checked_out) if each],
            pull_request=pull.get("number") or (event.get("number") if pull else None),
            base=base if base and base.strip("0") else "",  # a new branch has all zeros
            head=f"{origin.partition('/')[0]}:{earlier['head_branch']}" if follows_pull else "",
            is_fork=bool(is_change) and origin.lower() != repository.lower(),
            is_dependabot=env.get("GITHUB_ACTOR") == "dependabot[bot]",
            is_hosted=env.get("RUNNER_ENVIRONMENT") == "github-hosted",
        )


def _at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = (value or {}).get(key)
    return value
