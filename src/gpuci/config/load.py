"""Finds and reads gpuci.yml, and explains what is wrong with it."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from gpuci import limits
from gpuci.config.document import DocumentError, Node, parse
from gpuci.config.models import Config
from gpuci.errors import GpuciError
from gpuci.util.text import one_line

FILE_NAMES = ("gpuci.yml", "gpuci.yaml")
_MOST_PROBLEMS = 10
_SCRIPTS = ("run", "setup", "items_from")
_EXPECTED = {
    "string_type": "a single value",
    "int_type": "a whole number",
    "int_parsing": "a whole number",
    "float_type": "a number",
    "float_parsing": "a number",
    "bool_type": "true or false",
    "bool_parsing": "true or false",
    "list_type": "a list",
    "tuple_type": "a list of two, like [0, 1]",
    "too_long": "a list of two, like [0, 1]",
    "dict_type": "`key: value` lines",
    "model_type": "`key: value` lines",
    "string_pattern_mismatch": "a name of letters, digits and _",
}


@dataclass(frozen=True)
class Project:
    """A config, and the folder that its paths and every job's name are relative to."""

    config: Config
    folder: Path
    file_name: str = ""
    document: Node = field(default_factory=lambda: Node(1, {}))

    def locate(self, *path: str | int) -> str:
        """The start of a message about one key, such as `gpuci.yml:7: kernels[0].data`."""
        line, place = self.document.locate(path)
        return f"{self.file_name}:{line}: {place}".removesuffix(": ")


def usual_places() -> list[Path]:
    """Where a config may be, nearest first."""
    here = Path.cwd()
    return [folder / name for folder in (here, *here.parents) for name in FILE_NAMES]


def load_project(path: Path | None) -> Project:
    """Reads the given config, or the nearest at or above the current folder, if there is one."""
    here = Path.cwd()
    path = path or next(filter(os.path.lexists, usual_places()), None)
    if path is None:
        return Project(Config(), here)
    shown = os.path.relpath(path) if path.is_relative_to(here) else str(path)
    try:
        with path.open("rb") as file:
            content = file.read(limits.CONFIG_BYTES + 1)
    except OSError as error:
        message = f"{shown}: {error.strerror}. Check the path, or write one with `gpuci init`."
        raise GpuciError(message) from None
    return parse_project(content, shown, path.parent.resolve())


def parse_project(content: bytes, name: str, folder: Path) -> Project:
    if len(content) > limits.CONFIG_BYTES:
        limit = limits.describe_bytes(limits.CONFIG_BYTES)
        raise GpuciError(f"{name}: this is larger than {limit}, the limit. Name files by glob.")
    try:
        document = parse(content)
    except DocumentError as error:
        raise GpuciError(f"{name}:{error.line}: {one_line(str(error))}") from None
    if isinstance(document.value, dict):
        # A key that only holds anchors for other keys to use is not a mistake.
        document.value = {
            key: node
            for key, node in document.value.items()
            if key in Config.model_fields
            or not (key.startswith(("x-", ".")) or node.holds_reused())
        }
    problems = set(_folded_scripts(document))
    try:
        config = Config.model_validate(document.plain(), context={"folder": folder})
    except ValidationError as error:
        problems |= {_locate(document, details) for details in error.errors()}
    if problems:
        first = sorted(problems)[:_MOST_PROBLEMS]
        raise GpuciError("\n".join(one_line(f"{name}:{line}: {text}") for line, text in first))
    return Project(config, folder, name, document)


def _folded_scripts(document: Node) -> Iterator[tuple[int, str]]:
    """If YAML joins a script's lines, all but the first become arguments and never run."""
    for section in ("suites", "builds"):
        listed = document.get(section)
        entries = listed.value if isinstance(listed.value, list) else [listed]
        for (index, entry), key in product(enumerate(entries), _SCRIPTS):
            if entry.get(key).folded:
                line, place = document.locate([section, index, key])
                message = (
                    "YAML joins these lines into one command. Write "
                    f"`{key}: |` to run each line, or `{key}: >` if they are one command."
                )
                yield line, f"{place}: {message}"


def _locate(document: Node, details: ErrorDetails) -> tuple[int, str]:
    line, place = document.locate([*details["loc"], *details.get("ctx", {}).get("path", ())])
    return line, f"{place}: {_explain(details)}" if place else _explain(details)


def _explain(details: ErrorDetails) -> str:
    kind, given, last = details["type"], details["input"], details["loc"][-1:]
    if kind == "inner":
        return details["msg"]
    if kind == "value_error":
        return str(details["ctx"]["error"])
    if kind == "missing" and isinstance(last[0], str):
        fix = "Add it, or `provider: local` for this machine." if last == ("host",) else "Add it."
        return f"`{last[0]}` is missing. {fix}"
    shapes = {dict: "`key: value` lines", list: "a list", type(None): "nothing"}
    found = shapes.get(type(given), f"`{one_line(str(given), 60)}`")
    otherwise = details["msg"].removeprefix("Input should be ")
    expected = _EXPECTED.get("tuple_type" if kind == "missing" else kind, otherwise)
    return f"found {found}, but this must be {expected}."
