"""Checks that a build made machine code for its architecture."""

from collections.abc import Iterator, Sequence

from gpuci import archs
from gpuci.builds.report import BuildReport
from gpuci.results.model import Resources

_FIX = "Have `run` use $GPUCI_ARCH, or set `replace_archs: true`"


def products(report: BuildReport) -> list[str]:
    """The files that `device_code` names, or else the programs and libraries with device code."""
    if report.matches:
        return sorted({path for paths in report.matches.values() for path in paths})
    return [path for path, file in report.files.items() if file.archs and file.is_linked]


def problems(report: BuildReport, kernels: Sequence[Resources], arch: str) -> Iterator[str]:
    def holds_arch(path: str) -> bool:
        return any(archs.satisfies(each, arch) for each in report.files[path].archs)

    for pattern in (pattern for pattern, paths in report.matches.items() if not paths):
        yield f"the build made no {pattern}. Correct `device_code`"
    checked = products(report)
    if not checked and not report.matches:
        # Objects and cubins may well be one for each architecture.
        loose = [path for path, file in report.files.items() if file.archs]
        checked = [] if any(map(holds_arch, loose)) else loose[:1]
        # A build may pack its files, as into a wheel. The compiler's figures then show the code.
        if not loose and all(kernel.registers is None for kernel in kernels):
            yield (
                f"the build compiled no kernel for {arch}. Check that `run` switches the "
                "project's GPU code on, and that git ignores what earlier builds left"
            )
    for path in (path for path in checked if not holds_arch(path)):
        held = report.files[path].archs
        names = [f"{each} (PTX)" if each.startswith("compute") else each for each in held]
        holds = f"only for {', '.join(names)}" if held else "nor for any other"
        yield f"{path} holds no code for {arch}, {holds}. {_FIX}"
