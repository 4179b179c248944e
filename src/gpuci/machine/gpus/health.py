"""A target's GPUs during a run: which are fit for work, and what to tell the worker's queue."""

import asyncio
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from gpuci.config.targets import Target
from gpuci.devices.gpu import Gpu, Listing
from gpuci.devices.tools import TOOLS, State, Tool
from gpuci.errors import MachineLost, TargetError
from gpuci.machine.client import Remote, StepResult
from gpuci.machine.gpus import discover as discovery
from gpuci.util.tasks import gather
from gpuci.util.text import one_line
from gpuci.worker.wire import Message

_WATCH_SECONDS = 1
_SECOND_CHANCES_AFTER = (1, 3)
# A job that kills whichever GPU it is given must not get them all.
MOST_LOSSES = 2
_HOST_STATE = "uname -a; uptime; free -h; df -h . /dev/shm; :"


class GpuPool:
    def __init__(
        self,
        remote: Remote,
        target: Target,
        gpus: Sequence[Gpu],
        warn: Callable[[str], None],
        by_index: bool = False,
    ) -> None:
        """`by_index` is for suites: vLLM, among others, takes a mask's entries for numbers."""
        self._remote, self._target, self._warn = remote, target, warn
        self._ask = discovery.asker(remote)
        self.gpus = [replace(gpu, by_index=by_index and gpu.by_index) for gpu in gpus]
        # The vendor's tools. The tool that answered last comes first.
        self._tools = list(TOOLS[gpus[0].language]) if gpus else []
        # The reason why each GPU is full or lost, by UUID.
        self._full: dict[str, str] = {}
        self._lost: dict[str, str] = {}
        # When each GPU's mask last changed, by UUID.
        self._renumbered: dict[str, float] = {}
        self._some_are_full = asyncio.Event()
        self._jobs_in_flight = 0
        if gpus:
            self._publish()

    @property
    def tool(self) -> Tool:
        return self._tools[0]

    def describe(self, with_lost: bool = False) -> list[Message]:
        return [
            {
                "id": gpu.uuid,
                "vendor": gpu.language,
                "mask": gpu.mask,
                "location": gpu.location,
                "state": "lost" if lost else "full" if gpu.uuid in self._full else "ready",
                "why": lost or self._full.get(gpu.uuid),
            }
            for gpu in self.gpus
            if not (lost := self._lost.get(gpu.uuid)) or with_lost
        ]

    def check(self) -> None:
        if self.gpus and len(self._lost) == len(self.gpus):
            raise MachineLost("all its GPUs were lost")

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Marks a job as running, so that its own memory is not blamed on another program."""
        self._jobs_in_flight += 1
        try:
            yield
        finally:
            self._jobs_in_flight -= 1

    async def states(self, for_tuning: bool = False) -> dict[str, State]:
        for tool in list(self._tools):
            questions = [*tool.questions, *(tool.tuning_questions if for_tuning else ())]
            answers = await gather(self._text(tool.places, list(each)) for each in questions)
            if states := tool.parse(answers, self.gpus):
                self._tools.sort(key=lambda each: each is not tool)
                return states
        return {}

    async def avoid_full(self, unless_all_are: bool = False) -> None:
        """Sets aside the GPUs whose memory is full. Does nothing while one of our jobs runs."""
        if not self.gpus or self._jobs_in_flight:
            return
        states = await self.states()
        if not self._jobs_in_flight:
            self._judge_memory(states, [gpu.uuid for gpu in self.gpus])
            if unless_all_are and len(self._full) == len(self.gpus):
                self._full.clear()
            self._publish()

    async def watch(self) -> None:
        """Runs until it is cancelled, and hands GPUs back to the queue as they empty."""
        while await self._some_are_full.wait():
            await asyncio.sleep(_WATCH_SECONDS)
            self._judge_memory(await self.states(), list(self._full))
            self._publish()

    async def diagnostics(self) -> str:
        questions = [self._text(["sh"], ["-c", _HOST_STATE])]
        questions += [self._text(tool.places, []) for tool in self._tools]
        return "".join(await gather(questions))

    async def examine(self, step: int, ending: StepResult, had_them_alone: bool) -> str | None:
        """Retires lost GPUs after a step failed. Returns the reason if a loss hit that step."""
        started = time.monotonic() - ending.seconds
        try:
            listing, states = await asyncio.gather(self._listing(), self.states())
            for gpu, why in self._newly_lost(listing):
                self._lost[gpu.uuid] = why
                self._warn(f"{why}. It gets no more jobs")
            self._renumber(listing)
            self._judge_memory(states, ending.gpus if had_them_alone else [])
        finally:
            self._publish(examined=step)
        if lost := next((self._lost[uuid] for uuid in ending.gpus if uuid in self._lost), None):
            return lost
        was_misled = any(self._renumbered.get(uuid, started) > started for uuid in ending.gpus)
        return "the machine lost a card, which changed its GPUs' indices" if was_misled else None

    async def unnoticed_losses(self) -> list[str]:
        """Checks after the last job, since a lost card's jobs may have run on the next card."""
        if not any(gpu.index for gpu in self.gpus):
            return []
        listing = await self._list_each()
        has_answered = listing.gpus or listing.lost
        return [why for _, why in self._newly_lost(listing)] if has_answered else []

    def why_full(self, uuids: Sequence[str]) -> list[str]:
        return [self._full[uuid] for uuid in uuids if uuid in self._full]

    def _newly_lost(self, listing: Listing) -> Iterator[tuple[Gpu, str]]:
        listed = {gpu.uuid for gpu in listing.gpus}
        told = {card.label: card.why for card in listing.lost}
        for gpu in self.gpus:
            # rocminfo lists partitions, but nvidia-smi lists only whole cards.
            listed_as = gpu.uuid if gpu.language == "hip" else gpu.card
            if gpu.uuid not in self._lost and listed_as not in listed:
                why = one_line(told.get(str(gpu.index), "the driver no longer lists it"), 200)
                yield gpu, f"GPU {gpu.index} ({gpu.uuid}) was lost: {why}"

    def _renumber(self, listing: Listing) -> None:
        """When a card is lost, later cards' indices shift. NVIDIA's masks then use UUIDs."""
        listed = {gpu.uuid: gpu for gpu in listing.gpus}
        now = [listed.get(gpu.uuid, gpu) for gpu in self.gpus]
        by_index = now == self.gpus and not self._lost
        for place, old in enumerate(self.gpus):
            new = self.gpus[place] = replace(now[place], by_index=by_index and old.by_index)
            if new.mask != old.mask:
                self._renumbered[new.uuid] = time.monotonic()

    async def _listing(self) -> Listing:
        """Asks up to three times, since a driver may list nothing just after a crash."""
        started = time.monotonic()
        for pause in _SECOND_CHANCES_AFTER:
            listing = await self._list_each()
            if listing.gpus or time.monotonic() - started >= discovery.SMI_SECONDS:
                return listing
            await asyncio.sleep(pause)
        return await self._list_each()

    async def _list_each(self) -> Listing:
        """One dead card can keep nvidia-smi from listing any, so each missing card is asked for."""
        whole = await self._list()
        missing = {gpu.card for gpu, _ in self._newly_lost(whole) if gpu.language == "cuda"}
        singles = [gpu for each in await gather(map(self._list, missing)) for gpu in each.gpus]
        return replace(whole, gpus=[*singles, *whole.gpus])

    async def _list(self, only: str | None = None) -> Listing:
        with suppress(TargetError):
            return await discovery.list_gpus(self._ask, self.gpus[0].language, only) or Listing()
        return Listing()

    async def _text(self, places: Sequence[str], arguments: list[str]) -> str:
        try:
            return await self._ask(places, arguments) or ""
        except TargetError as error:
            return f"{error}\n"

    def _judge_memory(self, states: Mapping[str, State], uuids: Sequence[str]) -> None:
        for gpu in (gpu for gpu in self.gpus if gpu.uuid in uuids):
            used = states[gpu.uuid].used_percent if gpu.uuid in states else None
            if used is None or used <= self._target.busy_memory:
                self._full.pop(gpu.uuid, None)
                continue
            why = f"another program holds {used:.0f}% of GPU {gpu.index}'s memory"
            if gpu.uuid not in self._full:
                self._warn(why)
            self._full[gpu.uuid] = why

    def _publish(self, examined: int | None = None) -> None:
        (self._some_are_full.set if self._full else self._some_are_full.clear)()
        self._remote.gpus(self.describe(with_lost=True), examined)
