"""The time and money that one target's machines have used during a run."""

import asyncio
import time
from collections.abc import Callable, Hashable, Set

from gpuci.results.model import MachineResult, RunResult, TargetResult

_TICK_SECONDS = 0.25


class Usage:
    def __init__(
        self, run: RunResult, info: TargetResult, tell: Callable[[str], None], secrets: Set[str]
    ) -> None:
        """`secrets` are the variables that no command for this target may inherit."""
        self._run, self._info, self.tell, self.secrets = run, info, tell, secrets
        self.warn = info.warn
        # The offers whose machines have failed, which a replacement tries last.
        self.failed_offers: set[Hashable] = set()
        # The state of the machine that was last waited for.
        self.last_status = ""
        self._running: list[tuple[MachineResult, float]] = []

    def start(self, name: str, kind: str | None, price: float | None) -> MachineResult:
        machine = MachineResult(name=name, kind=kind, price=price)
        self._info.machines = [*(self._info.machines or ()), machine]
        self._running.append((machine, time.monotonic()))
        return machine

    def stop(self, machine: MachineResult, existed: bool) -> None:
        self._update()
        self._running = [pair for pair in self._running if pair[0] is not machine]
        if not existed:
            others = [each for each in self._info.machines or () if each is not machine]
            self._info.machines = others or None

    def fail_run(self, why: str) -> None:
        self._run.errors = [*(self._run.errors or ()), f"target {self._info.name}: {why}"]

    async def until_spent(self, dollars: float) -> None:
        while sum(each.cost or 0 for each in self._info.machines or ()) <= dollars:
            await asyncio.sleep(_TICK_SECONDS)
            self._update()

    def _update(self) -> None:
        for machine, started in self._running:
            machine.seconds = round(time.monotonic() - started, 2)
            if machine.price is not None:
                machine.cost = round(machine.price * machine.seconds / 3600, 6)
