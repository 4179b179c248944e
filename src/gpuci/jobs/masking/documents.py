"""Masks whole files whose form would not survive having their bytes replaced."""

import codecs
import contextlib
import json
import re
from xml.etree import ElementTree

from gpuci.jobs.masking.masker import Masker

_JSON_VALUE = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*')
_JUNIT_WORD = re.compile(
    "test(s|suites?|case)|failures?|errors?|skipped|disabled|system-(out|err)|propert(y|ies)"
    "|(class|host)?name|time(stamp)?|message|type|value|file|line|status|result"
)
_ENCODINGS = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def masked_utf16(original: bytes, secrets: Masker) -> bytes | None:
    """None if the data is not UTF-16 text, or if masking that text leaves the secret in."""
    if encoding := _ENCODINGS.get(original[:2]):
        with contextlib.suppress(UnicodeError):
            text = original.decode(encoding)
            masked = secrets.mask(text).encode(encoding)
            if "\0" not in text and not secrets.find(masked, is_open=False)[0]:
                return masked
    return None


def still_readable(original: bytes, masked: bytes, secrets: Masker) -> bytes:
    """If masking broke JSON or XML, as the secret `test` would, masks each value by itself."""
    for parse, remask in ((json.loads, _masked_json), (ElementTree.fromstring, _masked_xml)):
        with contextlib.suppress(ValueError, LookupError, SyntaxError, RecursionError):
            parse(original)
            try:
                parse(masked)
            except (ValueError, SyntaxError):
                return remask(original, secrets)
    return masked


def _masked_json(original: bytes, secrets: Masker) -> bytes:
    def mask(match: re.Match[str]) -> str:
        value = json.loads(match[0]) if match[0].startswith('"') else match[0]
        masked = secrets.mask(value)
        return match[0] if masked == value else json.dumps(masked)

    text = _JSON_VALUE.sub(mask, original.decode("utf-8-sig"))
    # A secret that is itself JSON can span several values, and hiding it matters more.
    return secrets.mask(text).encode()


def _masked_xml(original: bytes, secrets: Masker) -> bytes:
    def name(word: str) -> str:
        return word if _JUNIT_WORD.fullmatch(word) else secrets.mask(word).replace("*", "_")

    root = ElementTree.fromstring(original)
    for each in root.iter():
        each.tag = name(each.tag)
        each.attrib = {name(key): secrets.mask(value) for key, value in each.attrib.items()}
        each.text, each.tail = secrets.mask(each.text or ""), secrets.mask(each.tail or "")
    content: bytes = ElementTree.tostring(root, "utf-8")
    return content
