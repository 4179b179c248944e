"""Reads the lines of JSON that the harness and the cpu target's runtime append to a report."""

import io
import json
from collections.abc import Callable
from typing import Any


def read_records(content: bytes, add: Callable[[dict[str, Any]], None]) -> bool:
    """Returns whether every line could be read."""
    is_whole = True
    for line in io.BytesIO(content):
        try:
            add(json.loads(line.decode(errors="replace")))
        except (ValueError, KeyError, TypeError, RecursionError):
            is_whole = False
    return is_whole
