"""Speaks to the runner: workflow commands in the log, and the files for outputs and the summary."""

import os
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Literal, NamedTuple

from gpuci.util.text import printable, without_commands

_ANNOTATION_CHARACTERS = 4000


class Annotation(NamedTuple):
    text: str
    title: str = "gpuci"
    file: str | None = None
    line: int | None = None


def annotate(severity: Literal["error", "warning"], annotation: Annotation) -> None:
    text, title, file, line = annotation
    given = {"title": title[:200], "file": file, "line": line if file else None}
    properties = ",".join(
        f"{name}={_escaped(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for name, value in given.items()
        if value
    )
    _command(f"{severity} {properties}", text[:_ANNOTATION_CHARACTERS])


def print_group(title: str, text: str) -> None:
    _command("group", title)
    with commands_stopped():
        print(without_commands(text))
    _command("endgroup")


@contextmanager
def commands_stopped() -> Iterator[None]:
    token = secrets.token_hex(16)
    _command("stop-commands", token)
    try:
        yield
    finally:
        _command(token)


def set_outputs(outputs: Mapping[str, object]) -> None:
    end = secrets.token_hex(16)
    _append("GITHUB_OUTPUT", "".join(f"{k}<<{end}\n{v}\n{end}\n" for k, v in outputs.items()))


def add_summary(markdown: str) -> None:
    _append("GITHUB_STEP_SUMMARY", f"{markdown}\n")


def _command(name: str, text: str = "") -> None:
    print(f"::{name}::{_escaped(text)}", flush=True)


def _escaped(text: str) -> str:
    return without_commands(printable(text)).replace("%", "%25").replace("\n", "%0A")


def _append(variable: str, text: str) -> None:
    if path := os.environ.get(variable):
        with open(path, "a", encoding="utf-8") as file:
            file.write(text)
