"""Works out each kernel's resources from the records of a build's compiles and links."""

import functools
import hashlib
import os
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence

from gpuci.builds.device_code import products
from gpuci.builds.report import BuildReport, Source
from gpuci.results.model import Resources
from gpuci.toolchains.resources import LINKED, PROGRAM, GpuToolchain, Printed, Unit, named

# Links these units' device code, and returns what the linker printed.
LinkAgain = Callable[[Sequence[Unit]], Awaitable[Printed]]

_UNSEEN = (
    "gpuci did not see nvcc or hipcc compile it. If the file is prebuilt, list the project's own "
    "files in `device_code`"
)


class ProjectKernels:
    def __init__(
        self, report: BuildReport, toolchain: GpuToolchain, tree: str, folder: str
    ) -> None:
        """`tree` is the copy, which has the project's `folder` and what `include` adds."""
        self._report, self._toolchain, self._tree, self._folder = report, toolchain, tree, folder
        # Sorted, since a parallel build ends its calls in any order.
        found = (unit for record in report.records for unit in record.units)
        self._units = sorted(found, key=lambda unit: (unit.source, unit.output))
        self._relocatable = [unit for unit in self._units if unit.listing.is_relocatable]
        linked = {path for each in report.records if each.link for path in each.link.inputs}
        # An object that no link names may come into any link, through an archive.
        self._archived = [unit for unit in self._relocatable if unit.output not in linked]
        self._figures: dict[Source, dict[str, Resources]] = {}
        self._digests = defaultdict[str, set[str]](set)
        for file in report.files.values():
            for symbol, digests in file.kernels.items():
                self._digests[symbol].update(digests)

    async def measure(self, link_again: LinkAgain) -> list[Resources]:
        for unit in self._units:
            # Relocatable code has no figures until it is linked, so this only names its kernels.
            looks = {LINKED: Printed("")} if unit.listing.is_relocatable else {}
            kernels = self._toolchain.figures([_as_unit(unit)], looks)
            self._figures[unit] = {kernel.kernel: kernel for kernel in kernels}
        for units, printed in self._links():
            self._take(units, {LINKED: Printed(printed), PROGRAM: Printed("")})
        # A library may never be linked, and a linker drops the kernels that nothing launches.
        together = [*dict.fromkeys([*self._unlinked(), *self._archived])]
        for group in (together, *([unit] for unit in self._unlinked())):
            if {*group} & {*self._unlinked()}:
                units = self._with_callees(group)
                looks = {LINKED: await link_again([*map(_as_unit, units)])}
                self._take(units, looks, only_unknown=True)
        return named([*self._seen(), *self._unseen()])

    def prebuilt(self) -> set[str]:
        """The kernels that a link took from other people's libraries."""
        mixed = filter(self._may_mix_in_prebuilt, products(self._report))
        linked = {symbol for path in mixed for symbol in self._report.files[path].kernels}
        return linked - self._symbols - {kernel.kernel for kernel in self._unseen()}

    @functools.cached_property
    def _symbols(self) -> set[str]:
        return {symbol for kernels in self._figures.values() for symbol in kernels}

    def _links(self) -> Iterator[tuple[list[Source], str]]:
        for link in (record.link for record in self._report.records if self._relocatable):
            if link:
                own = [unit for unit in self._relocatable if unit.output in link.inputs]
                # Its own objects' kernels are not those of the same names in an archive.
                taken = {symbol for unit in own for symbol in self._figures[unit]}
                others = [unit for unit in self._archived if taken.isdisjoint(self._figures[unit])]
                yield self._with_callees([*own, *others]), link.printed

    def _with_callees(self, units: Sequence[Source]) -> list[Source]:
        group = list(units)
        defined = {name for unit in group for name in unit.listing.functions}
        for unit in group:
            for name in (name for each in unit.listing.functions.values() for name in each.calls):
                definers = (each for each in self._relocatable if name in each.listing.functions)
                if name not in defined and (definer := next(definers, None)):
                    group.append(definer)
                    defined.update(definer.listing.functions)
        return group

    def _unlinked(self) -> list[Source]:
        def lacks_figures(unit: Source) -> bool:
            return any(kernel.registers is None for kernel in self._figures[unit].values())

        return [unit for unit in self._relocatable if unit.is_object and lacks_figures(unit)]

    def _take(
        self, units: Sequence[Source], looks: dict[str, Printed], only_unknown: bool = False
    ) -> None:
        """A kernel that several programs link gets the worst of its figures."""
        linked: dict[str, Resources] = {}
        for kernel in self._toolchain.figures([*map(_as_unit, units)], looks):
            # AMD's linker does not say which source each static kernel of one name came from.
            linked[kernel.kernel] = _worse(linked.get(kernel.kernel, kernel), kernel)
        for known in (self._figures[unit] for unit in units):
            for symbol in known.keys() & linked.keys():
                if known[symbol].registers is None:
                    known[symbol] = linked[symbol]
                elif not only_unknown and linked[symbol].registers is not None:
                    known[symbol] = _worse(known[symbol], linked[symbol])

    def _seen(self) -> Iterator[Resources]:
        for unit, kernels in self._figures.items():
            built = self._report.files.get(os.path.relpath(unit.output, self._folder))
            own = built.kernels if built and not unit.listing.is_relocatable else {}
            is_copied = unit.source.startswith(f"{self._tree}/")
            file = os.path.relpath(unit.source, self._folder) if is_copied else unit.source
            for symbol, kernel in kernels.items():
                code = _digest(own.get(symbol) or self._digests[symbol])
                if kernel.registers is not None or not self._is_dropped(symbol, unit):
                    yield kernel.model_copy(update={"file": file, "code": code})

    def _is_dropped(self, symbol: str, unit: Source) -> bool:
        """Nothing launches the kernel, and no object holds it for another link."""
        if unit.is_object or not unit.listing.is_relocatable:
            return False
        links = (record.link for record in self._report.records if unit in record.units)
        return any(link and link.printed and symbol not in link.printed for link in links)

    def _unseen(self) -> Iterator[Resources]:
        """The kernels in the built files that no record has. None may slip past a budget."""
        files, wanted, known = self._report.files, products(self._report), {*self._symbols}
        shipped = {symbol for path in wanted for symbol in files[path].kernels}
        for path in [*(path for path in files if path not in wanted), *wanted]:
            symbols = files[path].kernels.keys() - known
            if self._report.matches:
                symbols &= shipped
            if not self._may_mix_in_prebuilt(path):
                for symbol in sorted(symbols):
                    code = _digest(self._digests[symbol])
                    yield Resources(kernel=symbol, file=path, code=code, why_unknown=_UNSEEN)
                known |= symbols

    def _may_mix_in_prebuilt(self, path: str) -> bool:
        """Beside the project's own kernels, a link may have put those of others' libraries."""
        return not self._symbols.isdisjoint(self._report.files[path].kernels)


def _as_unit(unit: Source) -> Unit:
    return Unit(unit.source, unit.flags, unit.output, Printed(unit.printed, unit.listing))


def _worse(one: Resources, other: Resources) -> Resources:
    def worst(key: str) -> float | None:
        pair = getattr(one, key), getattr(other, key)
        figure: float | None = None if None in pair else (min if "percent" in key else max)(pair)
        return figure

    keys = ("registers", "spill_bytes", "stack_bytes", "shared_bytes", "occupancy_percent")
    why = one.why_unknown or other.why_unknown
    return one.model_copy(update={**{key: worst(key) for key in keys}, "why_unknown": why})


def _digest(digests: Iterable[str]) -> str | None:
    joined = "".join(sorted({*digests}))
    return hashlib.sha256(joined.encode()).hexdigest()[:16] if joined else None
