"""Reads YAML into plain data, and remembers the line of each value.

Every scalar stays text and the models decide what it means, so `gpu: 4090`, `port: "22"` and
`VERSION: 1.10` all keep what was typed.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from gpuci import limits

_NO_BREAK_SPACE = "this line has a no-break space. Type a plain one."
_TOO_DEEP = f"this is nested more than {limits.CONFIG_DEPTH} deep, the limit."
_TOO_LARGE = f"this expands to more than {limits.CONFIG_VALUES:,} values, the limit."
_NULLS = ("", "~", "null", "Null", "NULL")
_ANCHOR_OR_TAG = re.compile(r"\A([&!]\S*\s+(#.*\s+)*)*")
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_LONE_LINE_BREAK = re.compile(r"\S[ \t]*\n[ \t]*\S")


class DocumentError(Exception):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


@dataclass
class Node:
    line: int
    value: "str | list[Node] | dict[str, Node] | None"
    size: int = 1
    depth: int = 0
    # Whether an alias refers to this node or to a part of it.
    reused: bool = False
    # Whether YAML joined the value's lines with spaces, though no `>` asked for that.
    folded: bool = False
    key_lines: dict[str, int] = field(default_factory=dict)

    def children(self) -> "list[Node]":
        if isinstance(self.value, dict):
            return list(self.value.values())
        return self.value if isinstance(self.value, list) else []

    def get(self, key: str) -> "Node":
        """An empty node if there is no such key."""
        found = self.value.get(key) if isinstance(self.value, dict) else None
        return found or Node(self.line, None)

    def plain(self) -> object:
        if isinstance(self.value, dict):
            return {key: node.plain() for key, node in self.value.items()}
        return [node.plain() for node in self.value] if isinstance(self.value, list) else self.value

    def holds_reused(self) -> bool:
        return self.reused or any(child.holds_reused() for child in self.children())

    def locate(self, path: Sequence[str | int]) -> tuple[int, str]:
        """The line and name of a path, leaving out steps that the document does not have."""
        node, line, name = self, self.line, ""
        for step in path:
            if isinstance(node.value, dict) and isinstance(step, str) and step in node.value:
                node, line, name = node.value[step], node.key_lines[step], f"{name}.{step}"
            elif isinstance(node.value, list) and isinstance(step, int) and step < len(node.value):
                node = node.value[step]
                line, name = node.line, f"{name}[{step}]"
        return line, name.lstrip(".")


def parse(content: bytes) -> Node:
    try:
        return _Builder(YAML(typ="safe", pure=True).parse(content)).document()
    except MarkedYAMLError as error:
        # The context is where an unclosed quote or bracket began.
        unclosed = re.search("flow|quoted|simple key", error.context or "")
        mark = error.context_mark if unclosed else error.problem_mark
        has_no_break = "\xa0".encode() in b"".join(content.splitlines()[mark.line : mark.line + 1])
        message = _NO_BREAK_SPACE if has_no_break else _explain_syntax(error)
        raise DocumentError(mark.line + 1, message) from None
    except ReaderError as error:
        line = content.count(b"\n", 0, error.position) + 1
        message = f"this is not readable text ({error.reason}). Save the file as UTF-8."
        raise DocumentError(line, message) from None


def _explain_syntax(error: MarkedYAMLError) -> str:
    problem = " ".join(filter(None, (error.context, error.problem)))
    if "'\\t'" in problem:
        return "YAML does not allow a tab here. Use spaces."
    if "'`'" in problem:
        return "YAML does not allow a leading `. Remove any Markdown fence, or quote the value."
    if "alias" in problem:
        return "YAML takes a leading * for an alias. Put the value in quotes."
    return f"this is not valid YAML ({problem}). Check the indentation, colons and quotes."


class _Builder:
    def __init__(self, stream: Iterator[events.Event]) -> None:
        self._events = stream
        self._anchors: dict[str, Node] = {}

    def document(self) -> Node:
        nodes = [self._node(each, 0) for each in self._events if isinstance(each, events.NodeEvent)]
        filled = [node for node in nodes if node.value is not None]
        if len(filled) > 1:
            raise DocumentError(filled[1].line, "a second document starts here. Remove the `---`.")
        return filled[0] if filled else Node(1, {})

    def _node(self, event: events.NodeEvent, depth: int) -> Node:
        line = event.start_mark.line + 1
        if depth > limits.CONFIG_DEPTH:
            raise DocumentError(line, _TOO_DEEP)
        if isinstance(event, events.AliasEvent):
            if event.anchor not in self._anchors:
                message = f"`*{event.anchor}` names no earlier anchor. If it is a glob, quote it."
                raise DocumentError(line, message)
            node = self._anchors[event.anchor]
            node.reused = True
            if depth + node.depth > limits.CONFIG_DEPTH:
                raise DocumentError(line, _TOO_DEEP)
            return node
        if getattr(event, "tag", None) and not str(event.tag).endswith(":str"):  # type: ignore[attr-defined]
            raise DocumentError(line, "YAML takes a leading ! for a tag. Put the value in quotes.")
        node = Node(line, None)
        if isinstance(event, events.ScalarEvent):
            if not event.style and "\xa0" in event.value:
                raise DocumentError(line, _NO_BREAK_SPACE)
            node.value = None if not event.style and event.value in _NULLS else event.value
            node.folded = _is_folded(event)
        else:
            items = []
            while isinstance(inner := next(self._events), events.NodeEvent):
                items.append(self._node(inner, depth + 1))
                node.size += items[-1].size
                node.depth = max(node.depth, items[-1].depth + 1)
                if node.size > limits.CONFIG_VALUES:
                    raise DocumentError(line, _TOO_LARGE)
            node.value = items
            if isinstance(event, events.MappingStartEvent):
                _pair_up(node, items)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node


def _is_folded(scalar: events.ScalarEvent) -> bool:
    start, end = scalar.start_mark, scalar.end_mark
    if scalar.style in ("|", ">") or start.line == end.line:
        return False
    typed = _ANCHOR_OR_TAG.sub("", start.buffer[start.pointer : end.pointer])
    typed = re.sub(r"\r\n?", "\n", typed)
    if scalar.style == '"':  # a line that ends in \ or \n says what it means
        typed = _ESCAPE.sub(lambda escape: "\n\n" if escape[1] in "n\n" else "_", typed)
    # A quote on a line of its own joins nothing.
    return bool(_LONE_LINE_BREAK.search(typed[1:-1] if scalar.style else typed))


def _pair_up(mapping: Node, items: list[Node]) -> None:
    values: dict[str, Node] = {}
    merged: list[Node] = []
    for key, value in zip(items[::2], items[1::2], strict=True):
        if not isinstance(key.value, str):
            raise DocumentError(key.line, "a key must be plain text. If this is a value, quote it.")
        if key.value == "<<":
            merged += value.value if isinstance(value.value, list) else [value]
        elif key.value in values:
            message = f"`{key.value}` is already set on line {mapping.key_lines[key.value]}."
            raise DocumentError(key.line, f"{message} Keep one.")
        else:
            values[key.value], mapping.key_lines[key.value] = value, key.line
    for other in merged:
        if not isinstance(other.value, dict):
            raise DocumentError(other.line, "`<<` needs keys and values to merge.")
        values = other.value | values
        mapping.key_lines = other.key_lines | mapping.key_lines
    mapping.value = values
