"""Which of the project's files a kernel file's job reads."""

import os
import re

from gpuci.kernels.plan import KernelBuild, KernelTest
from gpuci.project.includes import IncludeScanner
from gpuci.target_tools.flags import linker_inputs, values

# Flags that may bring in code which the scan does not see.
_UNSCANNED = re.compile(r"(-I|-isystem|-include|-path)[ =]?/|std::")


def files_read(job: KernelBuild, scanner: IncludeScanner) -> set[str]:
    search_path = values(job.flags, "-I", "-isystem")
    forced = [
        os.path.join(place, name)
        for name in values(job.flags, "-include")
        for place in ("", *search_path)
    ]
    libraries = [
        f"{folder}/lib{name}{suffix}"
        for folder in values(job.flags, "-L")
        for name in values(job.flags, "-l")
        for suffix in (".a", ".so")
    ]
    named = [*linker_inputs(job.flags), *values(job.flags, "-optf")]
    roots = [job.name, *job.settings.sources, *forced, *libraries, *named]
    data = job.settings.data if isinstance(job, KernelTest) else []
    return scanner.closure(roots, search_path, job.flags).union(data)


def may_use_std(job: KernelBuild, scanner: IncludeScanner) -> bool:
    """A file that does may rely on gpuci.h for <algorithm>."""
    is_scanned = not _UNSCANNED.search(" ".join(job.flags))
    return not is_scanned or scanner.mentions(b"std", files_read(job, scanner))


def is_likely_bare(job: KernelBuild, scanner: IncludeScanner) -> bool:
    """A hint, which saves a build. Only the linker can say whether there is a main()."""
    has_more = job.settings.sources or linker_inputs(job.flags) or values(job.flags, "-l")
    return not has_more and not scanner.mentions(b"main", files_read(job, scanner))
