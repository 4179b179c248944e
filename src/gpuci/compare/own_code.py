"""Makes sure that each side ran its own code, and that a base which failed is itself to blame."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial

from gpuci.compare.base import BaseOnMachine
from gpuci.compare.footprints import Evidence, Footprint, bases_code
from gpuci.compare.sides import BaseFailed, Control, Engine, Side
from gpuci.compare.watcher import read_footprint
from gpuci.jobs.context import Watch
from gpuci.jobs.verdict import JobEnded, Verdict
from gpuci.results.model import Status

_OWN_PLACE = (
    "Have `setup` install the project into $GPUCI_PREFIX, or into a virtual environment in the "
    "checkout, and name the project's files by relative paths"
)
_UNWATCHED = (
    "gpuci could not watch whether the base ran its own code. That takes Linux 5.5, and a `setup` "
    "with no sudo"
)
_UPSET = (
    "the base failed while gpuci watched which files it opens, and passed when it did not. Take "
    "any sudo out of `run`. If the base is only flaky, run again"
)


class Fairness(ABC):
    """Its methods raise JobEnded, which makes the head's job an error."""

    # Why equal timings would not prove that nothing has changed.
    doubt: str | None = None

    def __init__(self, engine: Engine, on_machine: BaseOnMachine, head: Side, base: Side) -> None:
        self._engine, self._head, self._base = engine, head, base
        self._evidence, self._watcher = on_machine.pairing.evidence, on_machine.watcher

    @abstractmethod
    async def require_own_code(self) -> None:
        """After the base's first run has passed."""

    @abstractmethod
    async def require_own_fault(self, failure: BaseFailed) -> None: ...


class NamedFiles(Fairness):
    """For a job that gpuci builds itself, from files that it knows."""

    async def require_own_code(self) -> None:
        _refuse_heads_code(self._evidence[self._base.job.needed_as])

    async def require_own_fault(self, failure: BaseFailed) -> None:
        await self.require_own_code()
        read = self._engine.files_read(self._head.job)
        left_out = self._watcher.withheld_from_build(read, self._base.log.last_output().text())
        _refuse_to_blame(failure, [*left_out, *self._evidence[self._base.job.needed_as].withheld])


class WholeTree(Fairness):
    """For a job that runs the project's own commands, which may install and read anything."""

    _head_footprint: Footprint | None = None
    _has_base_run = False

    async def require_own_code(self) -> None:
        self._has_base_run = True
        evidence = await self._own_evidence()
        if evidence.is_upset:
            raise JobEnded(Status.ERROR, _UPSET)
        if evidence.prebuilt and not evidence.has_compiled:
            raise JobEnded(
                Status.ERROR,
                "the base compiled none of the changed sources, and ran "
                f"{_first_of(evidence.prebuilt)}, which was built from the project. "
                f"Both sides may run the same code. {_OWN_PLACE}",
            )
        may_lack = self._head.ctx.machine.transport.shares_files and self._watcher.all_withheld()
        if may_lack and (code := self._watcher.withheld_code(await self._watch_head())):
            raise JobEnded(Status.ERROR, f"unlike the head, the base's copy {_lacking(code)}")
        self.doubt = None if evidence.is_whole else _UNWATCHED

    async def require_own_fault(self, failure: BaseFailed) -> None:
        """The base is to blame only if the head passes in a copy like the base's."""
        if self._has_base_run:
            return None
        await self._own_evidence()
        if hints := self._base.preparation.ctx.hints:
            raise JobEnded(Status.ERROR, "; ".join([f"the base could not run: {failure}", *hints]))
        head = self._head
        jobs = [*reversed([*await self._engine.all_needed(head.job)]), head.job]
        if any(job.target.provider != "local" for job in jobs):
            # To run these again would take another machine. A remote head ran in a copy already.
            return _refuse_to_blame(failure, self._watcher.all_withheld())

        async def run_control() -> Control:
            # One at a time, since each copies the project and starts a worker of its own.
            async with head.ctx.machine.shared.value("control runs", asyncio.Lock):
                return await self._engine.run_control(jobs, head.log.path.with_suffix(""))

        # A set-up that failed is the whole group's. Any other failure may be this job's alone.
        is_unready = isinstance(self._base.preparation.value, Verdict)
        key = ("control", (is_unready and head.job.group) or head.job.id)
        failed, evidence = await head.ctx.machine.shared.result(key, run_control)
        self._head_footprint = None
        await self._refuse_shared_install(evidence)
        if failed:
            raise JobEnded(
                Status.ERROR,
                f"the base could not run ({failure}), and nor can the head in such a copy (see "
                f"{failed.log}). A copy {_lacking(evidence.withheld)}",
            )
        return None

    async def _own_evidence(self) -> Evidence:
        """Covers the base job and its needs. Raises if either side used the other's code."""
        job = self._base.job
        names = {each.needed_as for each in (job, *await self._engine.all_needed(job))}
        await self._refuse_shared_install(Evidence.of_all(self._evidence.values()))
        _refuse_heads_code(own := Evidence.of_all(self._evidence[name] for name in names))
        return own

    async def _refuse_shared_install(self, base: Evidence) -> None:
        head = self._head
        if not (base.installed or base.built):
            return
        if not (path := next(bases_code(await self._watch_head(), base), None)):
            return
        if head.job.group:  # install the head again, since the base's folder will be removed
            again = partial(head.runner.prepare, head.job, head.preparation.ctx)
            await head.ctx.machine.shared.result(("prepare again", head.job.group), again)
        stays = "" if head.job.installs else ", which may still be there"
        message = f"both sides install to one place: the head read the base's {path}{stays}"
        raise JobEnded(Status.ERROR, f"{message}. {_OWN_PLACE}")

    async def _watch_head(self) -> Footprint:
        """Runs the head once more, since watching could upset a run that counts."""

        def record(seen: bytes) -> None:
            self._head_footprint = read_footprint(seen)

        if not self._head_footprint and not self._head.job.container:
            await self._head.measure_once(watch=Watch(self._watcher.on_head, record))
        return self._head_footprint or Footprint()


def _refuse_heads_code(evidence: Evidence) -> None:
    if read := evidence.heads_code:
        message = f"the base read {_first_of(read)}, so both sides may run the same code"
        raise JobEnded(Status.ERROR, f"{message}. {_OWN_PLACE}")


def _refuse_to_blame(failure: Exception, withheld: Sequence[str]) -> None:
    if withheld:
        message = f"the base could not run ({failure}), and its copy {_lacking(withheld)}"
        raise JobEnded(Status.ERROR, message)


def _lacking(withheld: Sequence[str]) -> str:
    """How a copy of the project differs from the checkout, and the fix."""
    what = f"{_first_of(withheld)}, which git ignores" if withheld else "all that git does not hold"
    return (
        f"lacks {what}. Make that a part of the build, as in `setup`. If it is data, list it in "
        "`include`, or give its absolute path in `env`"
    )


def _first_of(names: Sequence[str]) -> str:
    first, *more = dict.fromkeys(names)
    return f"{first} (and {len(more):,} more)" if more else first
