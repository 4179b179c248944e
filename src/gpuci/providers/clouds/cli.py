"""Reads what a cloud's own command prints."""

import contextlib
import json
import re
from typing import TypeVar

from gpuci.providers.clouds.cloud import parse
from gpuci.providers.errors import OutcomeUnknown

T = TypeVar("T")


def json_in(output: str, shape: type[T]) -> T:
    """These commands print notices around their JSON."""
    for start in re.finditer(r"^([\[{]|null)", output, re.MULTILINE):
        with contextlib.suppress(ValueError):
            return parse(shape, json.JSONDecoder().raw_decode(output, start.start())[0])
    raise OutcomeUnknown("the provider's command printed no JSON. Update it")
