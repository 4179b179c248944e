"""Which suites get the stand-in toolkit on a cpu target. What it builds must never reach a GPU."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

from gpuci.archs import Language
from gpuci.config.suites import SuiteEntry
from gpuci.config.targets import Target
from gpuci.errors import GpuciError

# The GPU languages that the project's files, or these shell scripts, use.
LanguageFinder = Callable[[Sequence[str]], Collection[Language]]


@dataclass(frozen=True)
class StandInChoice:
    languages: frozenset[Language]
    # Whether programs are built so that the checks can see them.
    checks: bool


@dataclass(frozen=True)
class Toolkits:
    suites: Sequence[SuiteEntry]
    # The targets that a suite is limited to, if it is.
    targets_of: Callable[[SuiteEntry], Sequence[Target]]
    wants_checks: Callable[[SuiteEntry], bool]
    find_languages: LanguageFinder

    def on_cpu(self, suite: SuiteEntry) -> StandInChoice | None:
        """None for the real toolkit. The config alone decides, so every run builds the same."""
        if not self._may_run_on(suite, "cpu"):
            return None
        family = self._family(suite)
        stated = {each.toolkit: each.name for each in family if each.toolkit}
        if len(stated) > 1:
            raise GpuciError(
                f"`{stated['real']}` has `toolkit: real` and `{stated['stand-in']}` has "
                "`stand-in`, but `needs` makes them share their files. Give both the same."
            )
        exports = [pair for each in family for pair in self._exports(each)]
        if "stand-in" in stated and exports:
            giver, taker = exports[0]
            raise GpuciError(
                f"`{giver}` would build for the CPU, and `{taker}` may run its artifacts on a GPU. "
                f"Remove `toolkit: stand-in` from `{stated['stand-in']}`."
            )
        is_timed = any(each.metrics for each in family)
        if "real" in stated or (
            not stated and (exports or is_timed or all(map(_only_builds, family)))
        ):
            return None
        languages = self.find_languages([text for each in family for text in _scripts(each)])
        checks = any(map(self.wants_checks, family))
        choice = StandInChoice(frozenset(languages), checks)
        return choice if stated or languages else None

    def _family(self, suite: SuiteEntry) -> list[SuiteEntry]:
        """The suites that `needs` connects with this one, and that can run on a cpu target."""
        family = {suite.name: suite}
        waiting = [suite]
        for member in waiting:
            for other in self.suites:
                is_tied = other.name in member.needs or member.name in other.needs
                if is_tied and other.name not in family and self._may_run_on(other, "cpu"):
                    family[other.name] = other
                    waiting.append(other)
        return waiting

    def _exports(self, suite: SuiteEntry) -> Iterator[tuple[str, str]]:
        """A needed suite's artifacts leave its target only if it has `targets` of its own."""
        for other in self.suites if suite.targets and suite.artifacts else ():
            if suite.name in other.needs and self._may_run_on(other, "gpu"):
                yield suite.name, other.name

    def _may_run_on(self, suite: SuiteEntry, device: str) -> bool:
        if suite.gpus and device == "cpu":
            return False
        return not suite.targets or any(each.device == device for each in self.targets_of(suite))


def _only_builds(suite: SuiteEntry) -> bool:
    return suite.gpus == 0 or bool(suite.artifacts and not (suite.junit or suite.framework))


def _scripts(suite: SuiteEntry) -> list[str]:
    return [suite.setup or "", suite.run]
