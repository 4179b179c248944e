"""Makes a leg of a suite ready on one machine, and then carries out its jobs."""

import os
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial

from gpuci import archs, limits, shipped
from gpuci.compare.rounds import judge_changes, record_base
from gpuci.compare.run import Comparison, SharedInstall, env_of_base
from gpuci.engine.tracker import too_many_items
from gpuci.jobs import scripts
from gpuci.jobs.log import JobLog
from gpuci.jobs.verdict import JobEnded, Verdict, verdict_of
from gpuci.machine.machine import Machine
from gpuci.results.model import BaseSide, Diagnostic, Status
from gpuci.results.shards import digest
from gpuci.suites.needs import meet_needs, require_secrets
from gpuci.suites.plan import SuiteJob, lacks_driver, listed_jobs
from gpuci.suites.run import JobRunner
from gpuci.suites.step import (
    Leg,
    Script,
    Stage,
    places_of,
    suite_step,
    with_gpus_in_sight,
    working_folder,
)
from gpuci.suites.verdict import errors_in, judge_command
from gpuci.util.text import from_bytes, one_line
from gpuci.worker.protocol import Step


def needs_preparing(job: SuiteJob) -> bool:
    return bool(job.needs or job.container or job.suite.setup or job.suite.items_from or job.twin)


class Preparation:
    """What a leg's jobs share on one machine. If it ends in a verdict, that is theirs too."""

    outcome: Leg | Verdict
    arch: str | None = None

    def __init__(self, stage: Stage, job: SuiteJob) -> None:
        self._stage, self._job = stage, job
        self._log: JobLog | None = None
        self._notes: list[str] = []
        # All that `items_from` printed here, before --shard and --failed chose.
        self._items: list[str] = []

    @property
    def _machine(self) -> Machine:
        return self._stage.machine

    @property
    def gpus(self) -> int:
        return self.outcome.gpus if isinstance(self.outcome, Leg) else 0

    async def run(self) -> None:
        self.outcome = await verdict_of(self._prepare(), lambda text: self._own_log().write(text))
        if self._stage.share.vouch and isinstance(self.outcome, Verdict):
            await self._stage.share.vouch()

    async def carry_out(self, job: SuiteJob) -> Verdict:
        result, outcome = self._stage.tracker[job], self.outcome
        if isinstance(outcome, Verdict):
            if self._log:
                result.log, (result.output, errors) = str(self._log.path), self._failure
                result.diagnostics = errors if outcome.status == Status.FAIL else None
            return outcome
        result.arch = self.arch
        result.setup_log = str(self._log.path) if self._log else None
        log = self._stage.tracker.start_log(job)
        verdict = await verdict_of(JobRunner(self._stage, job, outcome, log).run(), log.write)
        if verdict.status.is_failure:
            result.notes = [*result.notes, *self._notes]
        elif verdict.status.is_pass and self._stage.options.comparing:
            return await verdict_of(self._compare(job, outcome), log.write) or verdict
        return verdict

    async def _compare(self, job: SuiteJob, leg: Leg) -> Verdict | None:
        result = self._stage.tracker[job]
        if twin := job.twin:
            base = await self._machine.shared.result(twin.leg, partial(self._prepared_base, twin))
            try:
                await Comparison(self._stage, job, leg).run(base.outcome, base._log, base._notes)
            except SharedInstall:
                # Or the base's version would stay installed, perhaps from a folder that is gone.
                if setup := job.suite.setup:
                    again = partial(self._set_up, leg, setup)
                    await self._machine.shared.result(("setup again", job.leg), again)
                raise
        elif job.unfair:
            raise JobEnded(Status.ERROR, f"the base cannot run: {job.unfair}")
        elif job.is_new or job.is_identical:
            record_base(result, BaseSide(state="new" if job.is_new else "identical"))
        return judge_changes(self._machine, result)

    async def _prepared_base(self, twin: SuiteJob) -> "Preparation":
        """Only once the head has passed, so that a base which hangs cannot keep it from running."""
        await (base := Preparation(self._stage, twin)).run()
        if isinstance(base.outcome, Leg) and twin.suite.items_from:
            with suppress(JobEnded):  # the head's items can be compared all the same
                base._items = await base._list(base.outcome, twin.suite.items_from)
        gone = sorted(set(base._items).difference(self._items)) if self._items else []
        names = [f"{self._job.leg}:{item}" for item in gone]
        self._stage.tracker.add_removed(
            names, "removed" in self._machine.project.config.regression.fail_on
        )
        return base

    @cached_property
    def _failure(self) -> tuple[str, list[Diagnostic] | None]:
        output = self._own_log().last_output()
        return output.tail(), errors_in(output.text(), places_of(self._machine, self._job))

    async def _prepare(self) -> Leg:
        if self._job.is_base:
            self._stage = self._stage.of_base()
        job, machine, suite = self._job, self._machine, self._job.suite
        gpus, self.arch = self._gpus(), self._arch()
        require_secrets(suite.secrets)
        self._notes = await meet_needs(self._stage, job)
        leg = Leg(gpus, self._env(self.arch), await machine.containers.prepare(job.container))
        if suite.setup:
            # A suite of the base can be both needed and compared.
            setting_up = partial(self._set_up, leg, suite.setup)
            leg = await machine.shared.result(("setup", job.leg), setting_up)
        if suite.items_from and job.item is None and self._stage.tracker.is_unsettled(job):
            self._items = await self._list(leg, suite.items_from)
            self._divide(self._items)
        if gpus and needs_preparing(job):
            await machine.pool.avoid_full()  # that may have taken long
        return leg

    def _gpus(self) -> int:
        if lacks_driver(self._job.suite, self._job.target):
            raise JobEnded(
                Status.ERROR,
                "it needs a GPU, and this machine has no GPU driver. Repair the driver, or skip "
                "such suites with `-t cpu`",
            )
        wanted, present = self._job.suite.gpus, len(self._machine.pool.gpus)
        if wanted is None or wanted == "all":
            return present if wanted else min(present, 1)
        if wanted > present:
            raise JobEnded(Status.SKIPPED, f"it needs {wanted} GPUs, and this target has {present}")
        return wanted

    def _arch(self) -> str | None:
        job, limit = self._job, self._job.suite.archs
        arch = self._machine.arch if job.needs_gpus_known else job.target.arch
        if limit and not (arch and archs.within(arch, limit)):
            raise JobEnded(Status.SKIPPED, f"it is only for {', '.join(limit)}")
        return arch

    def _env(self, arch: str | None) -> dict[str, str]:
        job, run, machine = self._job, self._stage.tracker.result, self._machine
        origin = run.base if job.is_base and run.base else run
        ours = {
            "COMMIT": origin.commit,
            "REPOSITORY": run.repository,
            "REF": origin.ref,
            "SIDE": machine.side,
            "PREFIX": machine.prefix,
            "LEVEL": str(job.level),
            "SUITE": job.suite.name,
            "TARGET": job.target.name,
            "ARCH": arch,
            "PROJECT": machine.root,
        }
        # To git, the files are someone else's if the container's user is not the one outside.
        trust = {
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": "safe.directory",
            "GIT_CONFIG_VALUE_0": "*",
        }
        return {
            "TMPDIR": machine.scratch,
            **(trust if job.container else {}),
            **(env_of_base(self._stage, job) if job.is_base else job.env),
            **{f"GPUCI_{name}": value or "" for name, value in ours.items()},
        }

    async def _set_up(self, leg: Leg, text: str) -> Leg:
        saved = f"{self._machine.new_folder()}.env"
        saver = self._machine.support.path(shipped.SETUP_SCRIPT)
        command = scripts.setup_command(text, saver, saved, self._job.suite.secrets)
        # What it installs in its container must be there in every job's.
        container = leg.container
        if container and container.kind != "apptainer":
            container = replace(container, keep_as=f"gpuci-setup-{os.urandom(8).hex()}")
        step = self._step(replace(leg, container=container), command)
        # What it derives from a secret must not stay where other suites can read it.
        is_secret = bool(self._job.suite.secrets)
        exports = await self._run(
            replace(step, collect=saved if is_secret else None), "`setup`", text
        )
        if len(exports) > limits.EXPORTED_BYTES:
            most = limits.describe_bytes(limits.EXPORTED_BYTES)
            raise JobEnded(Status.ERROR, f"`setup` exported over {most}, the limit with `secrets`")
        if is_secret:
            saved = self._machine.support.path(shipped.RESTORE_SCRIPT)
            leg = replace(leg, exports={"gpuci_exports": from_bytes(exports)})
        if container and container.keep_as:
            container = replace(container, image=container.keep_as, keep_as=None)
        return replace(leg, container=container, saved=saved)

    async def _list(self, leg: Leg, text: str) -> list[str]:
        job, listing = self._job, f"{self._machine.new_folder()}.items"
        script, cwd = scripts.listing_script(text, listing), working_folder(self._machine, job)
        step = self._step(leg, scripts.job_command(script, (), cwd, leg.saved))
        printed = await self._run(replace(step, collect=listing), "`items_from`", text)
        if len(printed) > limits.REPORT_BYTES:
            limit = limits.describe_bytes(limits.REPORT_BYTES)
            raise JobEnded(Status.FAIL, f"`items_from` printed more than {limit}, the limit")
        lines = (line.strip() for line in from_bytes(printed).split("\n"))
        items = list(dict.fromkeys(filter(None, lines)))
        if len(items) > limits.JOBS * (job.selection.shard[1] if job.selection else 1):
            raise too_many_items(len(items))
        if not items:
            raise JobEnded(Status.FAIL, "`items_from` printed no item")
        for item in items:
            if self._stage.secrets.mask(item) != item:
                raise JobEnded(
                    Status.FAIL, "`items_from` printed a secret, which cannot name a job"
                )
            if len(item) > limits.ITEM_CHARACTERS or one_line(item, len(item)) != item:
                message = f"`items_from` printed what cannot name a job: {one_line(item, 100)}"
                raise JobEnded(Status.FAIL, message)
        return items

    def _divide(self, items: list[str]) -> None:
        job = self._job
        if not self._stage.share.is_free(job):  # another machine has listed them first
            return
        for shard in self._stage.tracker.result.shards or ():
            if shard.target == job.target.name and job.selection and not job.is_base:
                shard.listings |= {job.leg: digest(sorted(items))}
        if not (jobs := listed_jobs(job, items)):
            raise JobEnded(Status.SKIPPED, "--shard or --failed leaves none of its items")
        self._stage.tracker.replace(job, jobs)

    def _step(self, leg: Leg, command: list[str]) -> Step:
        step = suite_step(self._stage, self._job, leg, command, self._job.suite.setup_timeout)
        assert step.suite
        if self._stage.options.hold in ("failure", "after") and not self._job.is_base:
            step = replace(step, suite=replace(step.suite, hold="after"))
        step = replace(step, pool="set-up")  # so as not to wait behind other suites' jobs
        return with_gpus_in_sight(step, self._machine) if leg.gpus else step

    async def _run(self, step: Step, what: str, text: str) -> bytes:
        script = Script(self._stage, self._job, self._own_log(), f"running {what}", text)
        ending = await script.run(step, wants_hold=lambda ending: not ending.succeeded)
        self._stage.tracker.observe(self._stage.tracker[self._job], "")
        verdict = judge_command(ending, what, step.timeout)
        if verdict.status != Status.PASS:
            raise JobEnded(verdict.status, verdict.message)
        return bytes(script.collected)

    def _own_log(self) -> JobLog:
        job = self._job
        self._log = self._log or self._stage.tracker.other_log(f"{job.leg}@{job.target.name}-setup")
        return self._log
