"""Names for everything that gpuci creates. A name holds its expiry time, for `gpuci gc`."""

from __future__ import annotations

import calendar
import os
import re
import time

_FORMAT = "%Y%m%d-%H%M"


def new_name(expires: float) -> str:
    """A name that every provider accepts: 29 characters, and valid as a host name."""
    minute = time.strftime(_FORMAT, time.gmtime(expires + 60))
    return f"gpuci-{minute}z-{os.urandom(4).hex()}"


def expiry_of(name: str) -> float | None:
    """None if gpuci did not make this name."""
    match = re.fullmatch(r"gpuci-(\d{8}-\d{4})z-[0-9a-f]{8}", name, re.ASCII)
    try:
        return match and calendar.timegm(time.strptime(match[1], _FORMAT))
    except ValueError:
        return None
