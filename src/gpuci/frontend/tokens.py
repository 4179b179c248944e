"""Splits preprocessor output into tokens that know their file and line."""

from __future__ import annotations

import re
from typing import Iterator, NamedTuple

_LINE_MARKER = re.compile(r'^# (\d+) "((?:[^"\\\n]|\\.)*)"([ \d]*)\n', re.MULTILINE)
_CUDA_KEYWORD = re.compile(r"__(?:global|device|host|shared|constant|managed)__")
_TOKEN = re.compile(
    r"""
      ^[ \t]*\#.*                                                        # a pragma
    | __attribute__\(\((?P<keyword>global|device|host|shared)\)\)        # after preprocessing
    | (?:u8|[uUL])?R"(?P<fence>[^(\s]*)\((?s:.*?)\)(?P=fence)"
    | "(?:[^"\\\n]|\\.)*" | '(?:[^'\\\n]|\\.)*'
    | \.?\d(?:[eEpP][-+]|'\w|[\w.])*
    | [\w$]+
    | (?P<launch> <[ \t]*<[ \t]*< )                                      # formatters add spaces
    | << | :: | -> | \.\.\. | [-+*/%&|^<>=!]= | \S
    """,
    re.VERBOSE | re.MULTILINE,
)
OPENERS = frozenset("([{")
CLOSERS = frozenset(")]}")


class Token(NamedTuple):
    text: str
    start: int
    end: int
    file: str
    line: int

    @property
    def is_name(self) -> bool:
        return self.text.replace("$", "_").isidentifier()


class Include(NamedTuple):
    header: str
    file: str
    line: int


class Unsupported(Exception):
    """The source uses something that the cpu target cannot run faithfully."""

    def __init__(self, feature: str, file: str, line: int) -> None:
        super().__init__(f"{file}:{line}: the cpu target does not support {feature}")


class Source:
    """Preprocessed text, with the tokens of every file but the plain C++ system headers."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.includes: list[Include] = []
        self.system_headers: set[str] = set()
        # The file itself, and any names that it takes on by #line.
        self.own_names: set[str] = set()
        regions = list(self._regions())
        skipped = self.system_headers - {
            file for file, _, start, end in regions if _CUDA_KEYWORD.search(text, start, end)
        }
        self.tokens = [
            token for region in regions if region[0] not in skipped for token in self._lex(*region)
        ]
        self._partners = self._pair_brackets()

    def at(self, index: int) -> str:
        """The text of a token, or nothing past either end."""
        return self.tokens[index].text if 0 <= index < len(self.tokens) else ""

    def texts(self, span: range) -> list[str]:
        return [token.text for token in self.tokens[span.start : span.stop]]

    def partner(self, index: int) -> int:
        """The other end of a bracket; for any other token, the token itself."""
        return self._partners.get(index, index)

    def top_level(self, span: range) -> Iterator[int]:
        """The span's tokens, with each bracketed group standing as its opening bracket."""
        index = span.start
        while index < span.stop:
            yield index
            index = max(index, self.partner(index)) + 1

    def closing_angle(self, index: int, stop: int) -> int:
        """The `>` that closes a `<`, or the `<` itself if it is only a comparison."""
        depth = 0
        for at in self.top_level(range(index, stop)):
            depth += {"<": 1, ">": -1}.get(self.at(at), 0)
            if depth == 0:
                return at
            if self.at(at) == ";":
                break
        return index

    def outside_angles(self, span: range) -> Iterator[int]:
        """Like top_level, and template arguments stand as their `<` too."""
        skip_to = -1
        for index in self.top_level(span):
            if index > skip_to:
                yield index
                if self.at(index) == "<" and self.at(index - 1) != "operator":
                    skip_to = self.closing_angle(index, span.stop)

    def split_commas(self, span: range) -> list[range]:
        commas = [index for index in self.outside_angles(span) if self.at(index) == ","]
        starts = [span.start] + [comma + 1 for comma in commas]
        return [range(start, stop) for start, stop in zip(starts, [*commas, span.stop])]

    def spell(self, span: range) -> str:
        """The span on one line, with a space wherever the source had a gap."""
        tokens = self.tokens[span.start : span.stop]
        return "".join(
            (" " if index and tokens[index - 1].end < token.start else "") + token.text
            for index, token in enumerate(tokens)
        )

    def _regions(self) -> Iterator[tuple[str, int, int, int]]:
        """Each run of text between line markers: its file, first line, start and end."""
        file, line, start = "", 1, 0
        entered: list[str] = []
        for marker in _LINE_MARKER.finditer(self.text):
            yield file, line, start, marker.start()
            line, start = int(marker[1]), marker.end()
            file, flags = re.sub(r"\\(.)", r"\1", marker[2]), marker[3].split()
            if "1" in flags:
                entered.append(file)
                if "3" in flags:
                    self.system_headers.add(file)
            elif "2" in flags and entered:
                self.includes.append(Include(entered.pop(), file, line - 1))
            if not entered:
                self.own_names.add(file)
        yield file, line, start, len(self.text)

    def _lex(self, file: str, line: int, start: int, end: int) -> Iterator[Token]:
        for match in _TOKEN.finditer(self.text, start, end):
            line += self.text.count("\n", start, match.start())
            start = match.start()
            text = f"__{match['keyword']}__" if match["keyword"] else match[0]
            if not text.lstrip().startswith("#"):
                yield Token("<<<" if match["launch"] else text, start, match.end(), file, line)

    def _pair_brackets(self) -> dict[int, int]:
        partners: dict[int, int] = {}
        opened: list[int] = []
        for index, token in enumerate(self.tokens):
            if token.text in OPENERS:
                opened.append(index)
            elif token.text in CLOSERS and opened:
                partners[index] = opened.pop()
                partners[partners[index]] = index
        return partners
