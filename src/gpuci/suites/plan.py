"""Suites' jobs: which of them run, where and with what, and why the rest do not."""

import itertools
import re
import shlex
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from gpuci.config.models import Config
from gpuci.config.suites import SuiteEntry
from gpuci.config.targets import Target
from gpuci.errors import GpuciError, did_you_mean
from gpuci.jobs.job import Job, bounded, skip_for_arch
from gpuci.jobs.select_targets import ForWantOfAGpu, select_targets
from gpuci.machine.container_choice import ImageChoice


@dataclass(frozen=True)
class Selection:
    """What the command line asks for."""

    names: Sequence[str] = ()
    level: int | None = None
    tags: Sequence[str] = ()
    skipped_tags: Sequence[str] = ()
    # This one, counted from 1, of so many.
    shard: tuple[int, int] = (1, 1)
    # With --failed, the ids of the jobs that did not pass, and at which level.
    failed: Mapping[str, int] | None = None
    arguments: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    timeout: float | None = None
    images: ImageChoice = field(default_factory=ImageChoice)


@dataclass(frozen=True, kw_only=True, eq=False)
class SuiteJob(Job):
    suite: SuiteEntry
    # The suite's name with its matrix values. A leg's items share one set-up.
    leg: str
    item: str | None = None
    script: str
    arguments: Sequence[str]
    env: Mapping[str, str]
    level: int
    timeout: float
    # Each suite that it needs, and the target where that runs.
    needs: Sequence[tuple[str, str]] = ()
    # What narrows the items that `items_from` lists. Other jobs need all, if it is None.
    selection: Selection | None = None
    # Why its twin will not run: nothing has changed, or this.
    is_identical: bool = False
    unfair: str | None = None

    @property
    def group(self) -> str:
        """What `needs` calls it."""
        return as_base_group(self.suite.name) if self.is_base else self.suite.name

    @property
    def id(self) -> str:
        return f"run:{self.name}@{self.target.name}"

    @property
    def slots(self) -> int:
        usual = 1 if self.suite.metrics else self.target.slots_per_gpu
        return self.suite.slots_per_gpu or usual

    @property
    def needs_gpus_known(self) -> bool:
        return self.suite.gpus != 0 or bool(self.suite.archs)

    def for_item(self, item: str) -> "SuiteJob":
        twin = self.twin and self.twin.for_item(item)
        return replace(self, name=f"{self.leg}:{item}", item=item, twin=twin)


def as_base_group(suite: str) -> str:
    return f"{suite} (base)"


@dataclass(frozen=True)
class LeftOut:
    name: str
    target: str | None
    reason: str


@dataclass(frozen=True)
class SuitePlan:
    jobs: list[SuiteJob]
    left_out: list[LeftOut]
    # Each job before --shard and --failed choose, and its number, unless every shard has a part.
    undivided: Mapping[SuiteJob, int | None]


ItemFinder = Callable[[SuiteEntry], Sequence[str]]


def plan_suites(
    config: Config,
    known_targets: Sequence[Target],
    chosen_targets: Sequence[Target],
    selection: Selection,
    find_items: ItemFinder,
) -> SuitePlan:
    _check_names(config, selection)
    planner = _Planner(config, known_targets, chosen_targets, selection, find_items)
    asked = bounded(planner.asked_for())
    jobs = {job.id: job for job in asked}
    if len(jobs) < len(asked):
        twice = next(job for job in asked if jobs[job.id] is not job)
        raise GpuciError(f"two jobs are called `{twice.name}`. Change a name or a matrix value.")
    jobs |= {job.id: job for job in planner.needed_by(asked)}
    order = [suite.name for suite in config.suites]
    planned = sorted(bounded(iter(jobs.values())), key=lambda job: order.index(job.suite.name))
    running = {(name, job.target.name) for job in planned for name in (job.name, job.suite.name)}
    running |= {(job.suite.name, "") for job in planned}
    left_out = [each for each in planner.left_out if (each.name, each.target or "") not in running]
    return SuitePlan(planned, left_out, planner.undivided)


def by_leg(jobs: Sequence[SuiteJob]) -> list[list[SuiteJob]]:
    legs: dict[str, list[SuiteJob]] = {}
    for job in jobs:
        legs.setdefault(job.leg, []).append(job)
    return list(legs.values())


def listed_jobs(parent: SuiteJob, items: Sequence[str]) -> list[SuiteJob]:
    """The jobs for what `items_from` printed, less those that --shard and --failed leave out."""
    jobs = [parent.for_item(item) for item in items]
    if not (selection := parent.selection):
        return jobs
    # Whatever order each machine lists them in. The offset spreads the remainders of short lists.
    places = dict(
        zip(sorted(items), itertools.count(zlib.crc32(parent.leg.encode())), strict=False)
    )
    return [
        job
        for job in jobs
        if _is_in_shard(places[job.item or ""], selection)
        and (selection.failed is None or selection.failed.keys() & {job.id, parent.id})
    ]


class _Planner:
    def __init__(
        self,
        config: Config,
        known_targets: Sequence[Target],
        chosen_targets: Sequence[Target],
        selection: Selection,
        find_items: ItemFinder,
    ) -> None:
        self._config, self._selection, self._find_items = config, selection, find_items
        self._known, self._chosen = known_targets, chosen_targets
        self._suites = {suite.name: suite for suite in config.suites}
        self.left_out: list[LeftOut] = []
        self.undivided: dict[SuiteJob, int | None] = {}
        # Each job's number, which is the same on every machine and for every target.
        self._places: dict[str, int] = {}

    def asked_for(self) -> Iterator[SuiteJob]:
        for suite in self._config.suites:
            if reason := _why_not(suite, self._selection):
                self.left_out.append(LeftOut(suite.name, None, reason))
                continue
            jobs = self._jobs(suite, self._chosen[0], is_asked_for=True)
            for job in bounded(job for job in jobs if not suite.items_from):
                self._places[job.name] = len(self._places)
            own = [target.name for target in self._targets_of(suite)]
            for target in self._chosen:
                if suite.targets and target.name not in own:
                    reason = f"it is only for {', '.join(own)}"
                    self.left_out.append(LeftOut(suite.name, target.name, reason))
                    continue
                for job in self._jobs(suite, target, is_asked_for=True):
                    self.undivided[job] = self._places.get(job.name)
                    if reason := self._why_not_job(job):
                        self.left_out.append(LeftOut(job.name, target.name, reason))
                    else:
                        yield job

    def needed_by(self, asked: Sequence[SuiteJob]) -> Iterator[SuiteJob]:
        """All of a needed suite runs, whatever the selection says."""
        targets = {each.name: each for each in select_targets(self._known, ["cpu"])}
        targets |= {each.name: each for each in (*self._known, *self._chosen)}
        wanted = list(dict.fromkeys(need for job in asked for need in job.needs))
        for name, target in wanted:
            suite = self._suites[name]
            for job in self._jobs(suite, targets[target], name in self._selection.names):
                wanted += [need for need in job.needs if need not in wanted]
                yield replace(job, selection=None)

    def _why_not_job(self, job: SuiteJob) -> str | None:
        selection, failed = self._selection, self._selection.failed
        if job.name in self._places and not _is_in_shard(self._places[job.name], selection):
            shards = selection.shard[1]
            return f"it belongs to shard {self._places[job.name] % shards + 1}/{shards}"
        return None if is_due(job, failed) else "it did not fail last time"

    def _targets_of(self, suite: SuiteEntry) -> list[Target]:
        try:
            return select_targets(self._known, suite.targets)
        except GpuciError as error:
            raise GpuciError(f"suite `{suite.name}`: {error}") from None

    def _jobs(self, suite: SuiteEntry, target: Target, is_asked_for: bool) -> Iterator[SuiteJob]:
        selection = self._selection
        arguments = selection.arguments if is_asked_for else ()
        items = self._find_items(suite) if suite.items else []
        axes = {
            name: [selection.env[name]] if name in selection.env else values
            for name, values in suite.matrix.items()
        }
        for values in itertools.product(*axes.values()):
            leg = f"{suite.name}[{','.join(values)}]" if values else suite.name
            env = {**suite.env, **selection.env, **dict(zip(axes, values, strict=True))}
            level = max(suite.level, 1, *_failed_at(leg, target, selection.failed or {}))
            layers = self._config.container, target.container, suite.container
            job = SuiteJob(
                name=leg,
                target=target,
                container=selection.images.container(*layers, env=env),
                suite=suite,
                leg=leg,
                script=with_arguments(suite) if arguments else suite.run,
                arguments=arguments,
                env=env,
                level=level if selection.level is None else selection.level,
                timeout=selection.timeout or suite.timeout,
                needs=[need for name in suite.needs for need in self._where(name, target)],
                selection=selection,
                skip=_why_unfit(suite, target),
            )
            yield from map(job.for_item, items) if items and not job.skip else [job]

    def _where(self, name: str, beside: Target) -> list[tuple[str, str]]:
        """A needed suite runs beside the one that needs it, unless it names other targets."""
        suite = self._suites[name]
        own = [each.name for each in self._targets_of(suite)] if suite.targets else [beside.name]
        return [(name, each) for each in ([beside.name] if beside.name in own else own)]


def lacks_driver(suite: SuiteEntry, target: Target) -> bool:
    needs_gpus = bool(suite.archs) if suite.gpus is None else suite.gpus != 0
    return needs_gpus and isinstance(target, ForWantOfAGpu)


def _why_unfit(suite: SuiteEntry, target: Target) -> str | None:
    """What the config already shows costs no machine."""
    if lacks_driver(suite, target):
        return None  # which is an error, and no reason to skip
    if suite.gpus and target.device == "cpu":
        return "it needs a GPU"
    if isinstance(suite.gpus, int) and suite.gpus > (target.gpus_to_come or suite.gpus):
        return f"it needs {suite.gpus} GPUs, and this target has {target.gpus_to_come}"
    return skip_for_arch(suite.archs, target)


def is_due(job: SuiteJob, failed: Mapping[str, int] | None) -> bool:
    """Whether --failed leaves it in."""
    if failed is None or job.id in failed:
        return True
    return bool(job.suite.items_from and _failed_at(job.leg, job.target, failed))


def _failed_at(leg: str, target: Target, failed: Mapping[str, int]) -> list[int]:
    """The levels at which a leg, or an item of it, failed there."""
    whole, start, end = f"run:{leg}@{target.name}", f"run:{leg}:", f"@{target.name}"
    return [
        level
        for job_id, level in failed.items()
        if job_id == whole or (job_id.startswith(start) and job_id.endswith(end))
    ]


def _is_in_shard(place: int, selection: Selection) -> bool:
    number, shards = selection.shard
    return place % shards == number - 1


def _check_names(config: Config, selection: Selection) -> None:
    if not config.suites:
        raise GpuciError("there are no suites. Add `suites:` to gpuci.yml, with `name` and `run`.")
    tags = [tag for suite in config.suites for tag in suite.tags]
    for kind, given, known in (
        ("suite", selection.names, [suite.name for suite in config.suites]),
        ("tag", [*selection.tags, *selection.skipped_tags], tags),
    ):
        for name in given:
            if name not in known:
                raise GpuciError(f"there is no {kind} `{name}`. {did_you_mean(name, known)}")
    for name in {name for suite in config.suites for name in suite.secrets} & {*selection.env}:
        raise GpuciError(f"{name} is a secret, so export it and leave it off the command line.")


def _why_not(suite: SuiteEntry, selection: Selection) -> str | None:
    if selection.names and suite.name not in selection.names:
        return "it was not named"
    # Naming a suite asks for it, and running what failed asks for that, at whatever level.
    is_wanted = selection.names or selection.failed is not None
    level = selection.level if selection.level is not None else suite.level if is_wanted else 1
    if suite.level > level:
        return f"it is level {suite.level}, and this run is level {level}"
    if selection.tags and not set(suite.tags) & set(selection.tags):
        return f"it is not tagged {' or '.join(selection.tags)}"
    skipped = [tag for tag in suite.tags if tag in selection.skipped_tags]
    return f"it is tagged {skipped[0]}" if skipped else None


def with_arguments(suite: SuiteEntry) -> str:
    """They go at the end, if that is plainly where the command that tests is."""
    script = suite.run.strip()
    if re.search(r"\$\{?[@*]", script):
        return suite.run
    words = shlex.shlex(script, posix=True, punctuation_chars=True)
    words.commenters, words.whitespace_split = "", True
    try:
        plain = not any(re.fullmatch(r"[|;&()]|\|.*|#.*", word) for word in words)
    except ValueError:
        plain = False
    if not plain or "\n" in script.replace("\\\n", ""):
        raise GpuciError(
            f'suite `{suite.name}` has no place for the arguments after --. Put "$@" in its '
            "`run` where they belong, or name only the suites that they are for."
        )
    return f'{script} "$@"'
