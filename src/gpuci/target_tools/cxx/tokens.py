"""Splits preprocessor output into tokens that know their file and line."""

from __future__ import annotations

import re
from typing import Callable, Iterable, Iterator, NamedTuple

_LINE_MARKER = re.compile(r'^# (\d+) "((?:[^"\\\n]|\\.)*)"([ \d]*)\n', re.MULTILINE)
_CUDA_KEYWORD = re.compile(r"__(?:global|device|host|shared|constant|managed)__")
_GLOBAL_ATTRIBUTE = re.compile(r"global\s*(?:\)\s*\)|\]\]|,)")
_TOKEN = re.compile(
    r"""
      ^[ \t]*\#.*                                                        # a pragma
    | (?:u8|[uUL])?R"(?P<fence>[^(\s]*)\((?s:.*?)\)(?P=fence)"
    | "(?:[^"\\\n]|\\.)*" | '(?:[^'\\\n]|\\.)*'
    | \.?\d(?:[eEpP][-+]|'\w|[\w.])*
    | [\w$]+
    | (?P<launch> <[ \t]*<[ \t]*< )                                      # formatters add spaces
    | <% | %> | :> | <:(?!:[^:>])                                        # digraphs
    | << | :: | -> | \.\.\. | [-+*/%&|^<>=!]= | \S
    """,
    re.VERBOSE | re.MULTILINE,
)
# The declaration of a class, alias, concept or variable that is a template.
_TEMPLATE_NAME = (
    r">\s*(?:(?:class|struct|union|using|concept)\s+{0}\b"
    r"|(?:static|inline|const)[\w\s:]*\s{0}\s*=)"
)
OPENERS = frozenset("([{")
CLOSERS = frozenset(")]}")
_DIGRAPHS = {"<%": "{", "%>": "}", "<:": "[", ":>": "]"}
# nvcc's preprocessor turns each keyword into the attribute of this name.
_ATTRIBUTES = frozenset({"global", "device", "host", "shared"})


class Token(NamedTuple):
    text: str
    start: int
    end: int
    file: str
    line: int


class Include(NamedTuple):
    header: str
    file: str
    line: int


class Unsupported(Exception):
    """The source uses something that the cpu target cannot run faithfully."""

    def __init__(self, place: Token | Include, feature: str) -> None:
        super().__init__(f"{place.file}:{place.line}: the cpu target does not support {feature}")


class Refused(Exception):
    """The source is wrong, and fails the build."""

    def __init__(self, token: Token, message: str) -> None:
        super().__init__(f"{token.file}:{token.line}: error: {message}")


class Source:
    """Preprocessed text, with the tokens of every file but the plain C++ system headers."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.includes: list[Include] = []
        self.system_headers: set[str] = set()
        # The main file's name, and any names that #line gives it.
        self.own_names: set[str] = set()
        self._regions = list(self._find_regions())
        self.unread_headers = self.system_headers - {
            file
            for file, _, start, end in self._regions
            if _CUDA_KEYWORD.search(text, start, end) or _GLOBAL_ATTRIBUTE.search(text, start, end)
        }
        regions = (region for region in self._regions if region[0] not in self.unread_headers)
        self.tokens = _with_keywords(token for region in regions for token in self._lex(*region))
        self._partners = self._pair_brackets()

    def is_library(self, file: str) -> bool:
        """Whether it is a system header, or one of the cpu target's own."""
        return file in self.system_headers or "/native/cpu/include/" in file

    def library_text(self) -> str:
        return "".join(self.text[a:b] for file, _, a, b in self._regions if self.is_library(file))

    @property
    def is_balanced(self) -> bool:
        brackets = sum(token.text in OPENERS or token.text in CLOSERS for token in self.tokens)
        return brackets == len(self._partners)

    def is_name(self, index: int) -> bool:
        return self.at(index).replace("$", "_").isidentifier()

    def inside(self, opening: int) -> range:
        """The tokens between a bracket and its partner."""
        return range(opening + 1, self.partner(opening))

    def at(self, index: int) -> str:
        """The text of a token, or nothing past either end."""
        return self.tokens[index].text if 0 <= index < len(self.tokens) else ""

    def texts(self, span: range) -> list[str]:
        return [token.text for token in self.tokens[span.start : span.stop]]

    def reads(self, start: int, *texts: str) -> bool:
        """Whether the tokens from `start` on are these."""
        return self.texts(range(start, start + len(texts))) == list(texts)

    def partner(self, index: int) -> int:
        """The other end of a bracket. Any other token is its own partner."""
        return self._partners.get(index, index)

    def top_level(self, span: range) -> Iterator[int]:
        """The span's tokens. Of a group in brackets, only the opening bracket is given."""
        index = span.start
        while index < span.stop:
            yield index
            index = max(index, self.partner(index)) + 1

    def next_of(self, start: int, *texts: str) -> int:
        """The first of these tokens from `start` on, outside brackets. If none, `start`."""
        rest = self.top_level(range(start, len(self.tokens)))
        return next((index for index in rest if self.at(index) in texts), start)

    def closing_angle(self, index: int, stop: int) -> int:
        """The `>` that closes a `<`, or the `<` itself if it is only a comparison.

        A `>` in template arguments needs parentheses, and a `<` does not. So if the angles do
        not pair up, as in `<int N, bool Small = N < 64>`, some `<` must be a comparison.
        """
        if not self._follows_name(index):
            return index
        closing = self._pair_angle(index, stop, self._follows_name)
        if closing != index:
            return closing
        return self._pair_angle(index, stop, lambda at: self._follows_template(at, index, stop))

    def outside_angles(self, span: range) -> Iterator[int]:
        """Like top_level. Of template arguments, only the `<` is given."""
        skip_to = -1
        for index in self.top_level(span):
            if index > skip_to:
                yield index
                if self.at(index) == "<":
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

    def _pair_angle(self, index: int, stop: int, opens: Callable[[int], bool]) -> int:
        depth = 1
        for at in self.top_level(range(index + 1, stop)):
            text = self.at(at)
            if text == ";" or _CUDA_KEYWORD.match(text):
                break
            depth += text == "<" and opens(at)
            depth -= text == ">" and self.at(at - 1) != "operator"
            if depth == 0:
                return at
        return index

    def _follows_name(self, angle: int) -> bool:
        return self.is_name(angle - 1) and self.at(angle - 1) != "operator"

    def _follows_template(self, angle: int, outer: int, stop: int) -> bool:
        """Judges a `<` that lies inside the one at `outer`, by how its name was declared."""
        name = self.at(angle - 1)
        if not self._follows_name(angle) or "template" in (name, self.at(angle - 2)):
            return self._follows_name(angle)
        for at in range(outer + 1, angle - 1):
            if self.at(at) == name and self.is_name(at - 1):  # a parameter of this template
                return self.at(at - 1) in ("class", "typename")
        after = self.at(self._pair_angle(angle, stop, self._follows_name) + 1)
        declared = _TEMPLATE_NAME.format(re.escape(name))
        return after == "(" or bool(re.search(declared, self.text))

    def _find_regions(self) -> Iterator[tuple[str, int, int, int]]:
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
            text = _DIGRAPHS.get(match[0], match[0])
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


def _with_keywords(lexed: Iterable[Token]) -> list[Token]:
    """Turns `__attribute__((global))` and `[[gnu::global]]` into `__global__`, and so on."""
    tokens: list[Token] = []

    def ends_with(*texts: str) -> bool:
        return tuple(token.text for token in tokens[-len(texts) :]) == texts

    def join(count: int, keyword: str) -> None:
        tokens[-count:] = [tokens[-count]._replace(text=keyword, end=tokens[-1].end)]

    # Inside an `__attribute__`: 1 plus the number of open parentheses. Elsewhere: 0.
    depth = 0
    for token in lexed:
        tokens.append(token)
        text = token.text
        if not depth and text != "__attribute__" and text not in _ATTRIBUTES:
            continue
        if text == "__attribute__":
            depth = 1
        elif text in _ATTRIBUTES and ends_with("gnu", "::", text):
            join(3, f"__{text}__")
        elif text in _ATTRIBUTES and depth == 3:
            join(1, f"__{text}__")
        elif text == "(":
            depth += 1
        elif text == ")":
            depth = depth - 1 if depth > 2 else 0
            word = tokens[-3].text
            if _CUDA_KEYWORD.match(word) and ends_with("__attribute__", "(", "(", word, ")", ")"):
                join(6, word)
    return tokens
