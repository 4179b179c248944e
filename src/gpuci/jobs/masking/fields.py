"""The parts of a secret that are secret by themselves, such as the password in a JSON login."""

import json
import re
from collections.abc import Iterator

# A shorter field would be found in every log.
_SHORTEST = 6
_SECRET_NAME = re.compile(
    r"""
      (TOKEN | SECRET | PASS(WORD|WD|PHRASE) | CREDENTIAL | (_|API)KEY) S? (_|$)
    | (^|_) (KEY | PASS | PWD | PAT | AUTH) $
    """,
    re.VERBOSE | re.IGNORECASE,
)
_WORD_BREAK = re.compile(r"\W|(?<=[a-z])(?=[A-Z])")
_ABOUT_A_SECRET = re.compile(r"(type|ur[il]|name|file|path)$", re.IGNORECASE)
_WORD = re.compile(r"[A-Z]?[a-z]{0,14}\d{0,3}|[A-Z]{1,5}|\d{1,6}")
_SETTING = re.compile(
    r"""(?<![\w-]) ([\w-]+) [ ]* (?:=|:[ ]) [ ]* (?= ("[^"]*" | '[^']*' | [^\s;&]+) )""", re.VERBOSE
)
_LOGIN = re.compile(r"://[^\s/:]*:([^\s/]+)@|\A[\w.@-]+:(?!//)(\S+)\Z")


def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(_WORD_BREAK.sub("_", name)))


def is_plain_words(text: str) -> bool:
    """As `service_account` and `us-east-1` are, and a generated token is not."""
    return all(map(_WORD.fullmatch, re.split(r"[-_./:@+ ]", text)))


def secret_fields(secret: str) -> set[str]:
    fields = (each.strip() for each in _fields(secret.strip()))
    return {each for each in fields if len(each) >= _SHORTEST}


def _fields(text: str) -> Iterator[str]:
    try:
        document = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        for name, value in _SETTING.findall(text):
            if _holds_secret(name):
                yield value.strip("\"'")
        yield from (in_address or alone for in_address, alone in _LOGIN.findall(text))
        return
    for name, value in _strings(document):
        yield from _fields(value)
        if _holds_secret(name) or not is_plain_words(value):
            yield value


def _holds_secret(name: str) -> bool:
    return is_secret_name(name) and not _ABOUT_A_SECRET.search(name)


def _strings(node: object, name: str = "") -> Iterator[tuple[str, str]]:
    match node:
        case str():
            # Half of a surrogate pair is valid JSON, but has no bytes.
            yield name, node.encode(errors="ignore").decode()
        case list():
            for each in node:
                yield from _strings(each, name)
        case dict():
            for key, each in node.items():
                yield from _strings(each, key)
