"""The values of `secrets:`, and how they are kept out of logs and reports."""

import html
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import quote

from gpuci.text import from_bytes, to_bytes

_MASK = b"***"
# A shorter line of a secret, such as a lone brace, would mask half of every log.
_SHORTEST_LINE = 6


class Secrets:
    def __init__(self, names: Iterable[str] = (), env: Mapping[str, str] = os.environ) -> None:
        self.names = frozenset(names)
        # A workflow's unset secret arrives as an empty variable.
        self.values = {name: env[name] for name in self.names if env.get(name, "").strip()}
        spellings = {each for value in self.values.values() for each in _spellings(value)}
        self._spellings = sorted(map(to_bytes, spellings), key=len, reverse=True)
        self._pattern = re.compile(b"|".join(map(re.escape, self._spellings)) or b"(?!)")

    def mask(self, text: str) -> str:
        return from_bytes(self._pattern.sub(_MASK, to_bytes(text))) if self.values else text

    def split(self, data: bytes, is_last: bool) -> tuple[bytes, bytes]:
        """What can be shown, masked, and the end of it that may be the start of a secret."""
        if not self.values:
            return data, b""
        cut = len(data) if is_last else min(_start_of_part(data, each) for each in self._spellings)
        shown, position = [], 0
        for match in self._pattern.finditer(data):
            if match.start() >= cut:
                break
            shown += [data[position : match.start()], _MASK]
            position = match.end()
        cut = max(cut, position)
        return b"".join([*shown, data[position:cut]]), data[cut:]


class MaskedStream:
    """Masks secrets even when they are split across writes."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets, self._held = secrets, b""

    def feed(self, chunk: bytes, is_last: bool = False) -> bytes:
        shown, self._held = self._secrets.split(self._held + chunk, is_last)
        return shown


def _start_of_part(data: bytes, secret: bytes) -> int:
    start = max(len(data) - len(secret) + 1, 0)
    while (start := data.find(secret[:1], start)) >= 0:
        if secret.startswith(data[start:]):
            return start
        start += 1
    return len(data)


def _spellings(value: str) -> Iterator[str]:
    """As programs write it in XML, JSON and addresses too."""
    lines = (line.strip() for line in value.splitlines())
    for text in {value.strip(), *(line for line in lines if len(line) >= _SHORTEST_LINE)}:
        in_xml = html.escape(text, quote=False)
        in_attribute = in_xml.replace('"', "&quot;")
        yield from (text, in_xml, in_attribute, in_attribute.replace("'", "&apos;"))
        yield from (json.dumps(text)[1:-1], quote(to_bytes(text), safe=""))
