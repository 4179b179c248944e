"""Puts a section into a pull request's one comment, which other matrix jobs may be writing too."""

import random
import time
from collections.abc import Callable

from gpuci.github import sections
from gpuci.github.api import Api, Refused, TryLater
from gpuci.github.context import Context
from gpuci.github.sections import Section

# GitHub has no conditional write, so a step waits this long, then checks that its section stayed.
_SETTLE_SECONDS = 3
_PATIENCE_SECONDS = 100
_MOST_OUTAGES = 3
_MOST_ROUNDS = 15


def post(
    api: Api, context: Context, section: Section, sleep: Callable[[float], None] = time.sleep
) -> None:
    """Raises Refused once it has given up."""
    comment, waited, outages = _Comment(api, context), 0.0, 0
    for _ in range(_MOST_ROUNDS):
        try:
            if comment.is_settled(section):
                return
            pause = _SETTLE_SECONDS + random.random()
        except TryLater as error:
            outages += 1
            pause = error.seconds or 2 ** (outages - 1)
            if outages > _MOST_OUTAGES or waited + pause > _PATIENCE_SECONDS:
                raise Refused(str(error)) from None
        except (KeyError, TypeError):
            raise Refused("GitHub's answer made no sense") from None
        waited += pause
        sleep(pause)
    raise Refused("other jobs kept writing over it")


class _Comment:
    def __init__(self, api: Api, context: Context) -> None:
        self._api, self._context = api, context
        self._repository = f"/repos/{context.repository}"
        self._number, self._login = context.pull_request, ""

    def is_settled(self, section: Section) -> bool:
        """Whether the comment already holds the section. If it does not, this writes it."""
        api, issues = self._api, f"{self._repository}/issues"
        self._number = self._number or self._find_pull_request()
        self._login = self._login or api.login()
        ours = {
            each["id"]: each["body"]
            for each in api.items(f"{issues}/{self._number}/comments")
            if (each["user"] or {}).get("login") == self._login
            and (each["body"] or "").startswith(sections.MARKER)
        }
        if not ours:
            body = sections.compose([section])
            made = api.create(f"{issues}/{self._number}/comments", {"body": body})
            self._login = made["user"]["login"]  # Api.login may have guessed
            return False
        # Several steps may have created a comment at the same time. Merge them into the first.
        first, *others = sorted(ours)
        there = [each for body in ours.values() for each in sections.parse(body)]
        body = sections.compose(sections.newest([section, *there]))
        if not others and _contents(body) == _contents(ours[first]):
            return True
        try:
            api.send("PATCH", f"{issues}/comments/{first}", {"body": body})
            for other in others:
                api.send("DELETE", f"{issues}/comments/{other}")
        except Refused as error:
            if error.status != 404:  # someone else has just deleted it
                raise
        return False

    def _find_pull_request(self) -> int:
        """`workflow_run` omits a fork's pull request, and a fork's artifact cannot be trusted."""
        context = self._context
        for each in self._api.items(f"{self._repository}/pulls", state="open", head=context.head):
            if each["head"]["sha"] == context.commit:
                return int(each["number"])
        raise Refused(f"no open pull request is at {context.commit[:7]} now")


def _contents(body: str) -> set[tuple[object, ...]]:
    return {(each.leg, each.run, each.passed, each.parts.verdict) for each in sections.parse(body)}
