"""Finds a suite's job in another revision, as that revision's own config has it."""

import contextlib
import os
from dataclasses import replace
from typing import TYPE_CHECKING

from gpuci.config.suites import SuiteEntry
from gpuci.errors import GpuciError
from gpuci.suites.discover import find_items
from gpuci.suites.job import SuiteJob, with_arguments

if TYPE_CHECKING:
    from gpuci.project.revision import Revision

# The revision says what runs, and how. The head says where, with which GPUs and which secrets.
_ITS_OWN = ("run", "setup", "working_directory", "env", "metrics", "artifacts", "items_from")


def job_at(job: SuiteJob, revision: "Revision") -> SuiteJob | None:
    old = same_suite(job.suite, revision) or job.suite
    suite = job.suite.model_copy(
        update={**{key: getattr(old, key) for key in _ITS_OWN}, "junit": []}
    )
    try:
        script = with_arguments(suite) if job.arguments else suite.run
    except GpuciError:
        raise GpuciError(f"its `{suite.name}` has no place for the arguments after --") from None
    # What the command line and the matrix set is the same for both revisions.
    env = suite.env | dict(job.env.items() - job.suite.env.items())
    other = replace(job, suite=suite, script=script, env=env, selection=None, revision=revision)
    if not suite.items:
        return other
    path = f"{suite.working_directory}/{job.item}"
    if not (name := revision.name_of(path)):
        return None
    return other if name == path else other.for_item(os.path.relpath(name, suite.working_directory))


def same_suite(suite: SuiteEntry, revision: "Revision") -> SuiteEntry | None:
    def shape(each: SuiteEntry) -> list[object]:
        return [each.name, *map(bool, (each.metrics, each.items, each.items_from))]

    return next((old for old in revision.project.config.suites if shape(old) == shape(suite)), None)


def removed_suites(revision: "Revision") -> list[str]:
    theirs, ours = (
        {suite.name for suite in side.config.suites if suite.metrics}
        for side in (revision.project, revision.head)
    )
    return sorted(theirs - ours)


def removed_items(revision: "Revision") -> list[str]:
    """Of the timed suites that both revisions have, by the names that their jobs had."""
    kept, removed = {suite.name: suite for suite in revision.head.config.suites}, []
    for old in (each for each in revision.project.config.suites if each.metrics and each.items):
        if (new := kept.get(old.name)) and new.items:
            with contextlib.suppress(GpuciError):  # the suite had no items
                paths = (
                    f"{new.working_directory}/{item}" for item in find_items(revision.head, new)
                )
                still = {os.path.normpath(name) for name in map(revision.name_of, paths) if name}
                removed += [
                    f"{old.name}:{item}"
                    for item in find_items(revision.project, old)
                    if os.path.normpath(f"{old.working_directory}/{item}") not in still
                ]
    return removed
