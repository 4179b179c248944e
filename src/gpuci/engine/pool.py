"""A target's GPUs during a run: which are fit for work, and what to tell the worker's queue."""

import asyncio
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from gpuci.config.targets import Target
from gpuci.devices import nvidia, state
from gpuci.devices.gpu import Gpu
from gpuci.engine import gpus as discovery
from gpuci.engine.remote import Ending, Remote
from gpuci.engine.tasks import gather
from gpuci.errors import MachineLost, TargetError
from gpuci.worker.wire import Message

_WATCH_SECONDS = 1
_SECOND_CHANCES_AFTER = (1, 3)
# A job that kills whichever GPU it is given must not get them all.
MOST_LOSSES = 2
_HOST_STATE = "uname -a; uptime; free -h; df -h . /dev/shm; :"


class GpuPool:
    def __init__(
        self, remote: Remote, target: Target, gpus: Sequence[Gpu], warn: Callable[[str], None]
    ) -> None:
        self._remote, self._target, self._warn = remote, target, warn
        self._ask = discovery.asker(remote)
        self.gpus = list(gpus)
        # Why, by UUID.
        self._full: dict[str, str] = {}
        self._lost: dict[str, str] = {}
        self._some_are_full = asyncio.Event()
        self._jobs_in_flight = 0
        if gpus:
            self._publish()

    @property
    def tool_places(self) -> Sequence[str]:
        return nvidia.SMI_PLACES if self.gpus[0].language == "cuda" else state.ROCM_SMI_PLACES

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
        """Meanwhile, a GPU that is full may be so with a job of ours."""
        self._jobs_in_flight += 1
        try:
            yield
        finally:
            self._jobs_in_flight -= 1

    async def states(self) -> dict[str, state.State]:
        with suppress(TargetError):
            output = await self._ask(self.tool_places, state.ARGUMENTS[self.gpus[0].language])
            return state.parse_states(output or "", self.gpus)
        return {}

    async def avoid_full(self, unless_all_are: bool = False) -> None:
        """Only while no job of ours could be what fills them."""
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
        questions += [self._text(self.tool_places, [])] if self.gpus else []
        return "".join(await gather(questions))

    async def examine(self, step: int, ending: Ending, had_them_alone: bool) -> str | None:
        """After a failure. If one of the step's GPUs is gone, retires it and says so."""
        try:
            listed, states = await asyncio.gather(self._listed(), self.states())
            for gpu in (gpu for gpu in self.gpus if gpu.uuid not in self._lost):
                fault = states[gpu.uuid].fault if gpu.uuid in states else None
                if fault := fault or (
                    None if gpu.card in listed else "the driver no longer lists it"
                ):
                    self._lost[gpu.uuid] = f"GPU {gpu.index} ({gpu.uuid}) was lost: {fault}"
                    self._warn(f"{self._lost[gpu.uuid]}. It gets no more jobs")
            # AMD's masks go by number, and the numbers close up over a GPU that has gone.
            self.gpus = [listed.get(gpu.uuid, gpu) for gpu in self.gpus]
            self._judge_memory(states, ending.gpus if had_them_alone else [])
        finally:
            self._publish(examined=step)
        return next((self._lost[uuid] for uuid in ending.gpus if uuid in self._lost), None)

    def why_full(self, uuids: Sequence[str]) -> list[str]:
        return [self._full[uuid] for uuid in uuids if uuid in self._full]

    async def _listed(self) -> dict[str, Gpu]:
        """A driver that is recovering from a crash can refuse for a moment, which loses no GPU."""
        started = time.monotonic()
        for pause in _SECOND_CHANCES_AFTER:
            listed = await self._list_once()
            if listed or time.monotonic() - started >= discovery.SMI_SECONDS:
                return listed
            await asyncio.sleep(pause)
        return await self._list_once()

    async def _list_once(self) -> dict[str, Gpu]:
        language = self.gpus[0].language

        async def listing(only: str | None = None) -> list[Gpu]:
            with suppress(TargetError):
                return await discovery.list_gpus(self._ask, language, only)
            return []

        listed = {gpu.uuid: gpu for gpu in await listing()}
        # One dead card can keep nvidia-smi from listing any, so each gets a chance of its own.
        missing = {gpu.card for gpu in self.gpus if gpu.uuid not in self._lost} - listed.keys()
        return listed | {
            gpu.uuid: gpu for each in await gather(map(listing, missing)) for gpu in each
        }

    async def _text(self, places: Sequence[str], arguments: list[str]) -> str:
        try:
            return await self._ask(places, arguments) or ""
        except TargetError as error:
            return f"{error}\n"

    def _judge_memory(self, states: Mapping[str, state.State], uuids: Sequence[str]) -> None:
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
