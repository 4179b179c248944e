"""`budget:`"""

from gpuci.config.values import Bytes, Count, Percent, Section


class Budget(Section):
    """Limits for each kernel, on each architecture."""

    registers: Count | None = None
    spill_bytes: Bytes | None = None
    stack_bytes: Bytes | None = None
    shared_bytes: Bytes | None = None
    occupancy: Percent | None = None
    """The least theoretical occupancy, in percent."""
