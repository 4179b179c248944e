"""Reads a CMake project's commands, each with the conditions that it is under."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from gpuci.project.survey.files import Files, is_vendored, join

_TOKEN = re.compile(
    r'#\[(=*)\[.*?(?:\]\1\]|\Z)|#[^\n]*|"(?:\\.|[^"\\])*+"?|[()]|(?:\\.|[^\s()#"\\])++', re.DOTALL
)
_HERE = re.compile(r"\$\{(?:CMAKE_CURRENT_(?:SOURCE|LIST)_DIR)\}/?")
_TOP = re.compile(r"\$\{\w+_SOURCE_DIR\}/?")
_MOST_FILES, _DEEPEST = 400, 20


@dataclass(frozen=True)
class Command:
    name: str
    words: list[str]
    # The folder of its CMakeLists.txt.
    folder: str
    # The variables that its `if` blocks require to be true.
    guards: frozenset[str]
    # A function's or macro's commands run only where it is called.
    is_in_function: bool
    is_conditional: bool

    @property
    def text(self) -> str:
        return f"{self.name}({' '.join(self.words)})"


def read_commands(files: Files, top: str) -> list[Command]:
    """In the order that CMake would meet them, if it took every branch."""
    modules = defaultdict[str, list[str]](list)
    for path in files.under(top, ".cmake"):
        modules[posixpath.basename(path).removesuffix(".cmake")].append(path)
    seen: set[str] = set()

    def follow(path: str, folder: str, caller: Command | None, depth: int) -> Iterator[Command]:
        if path in seen or len(seen) >= _MOST_FILES or depth > _DEEPEST:
            return
        seen.add(path)
        blocks, is_in_function = [caller.guards if caller else frozenset[str]()], False
        for name, words in _calls(files.read(path)):
            if name in ("elseif", "else", "endif") and len(blocks) > 1:
                blocks.pop()
            if name.removeprefix("end") in ("function", "macro"):
                is_in_function = not name.startswith("end")
            is_conditional = (
                len(blocks) > 1 or is_in_function or bool(caller and caller.is_conditional)
            )
            yield (this := Command(name, words, folder, blocks[-1], is_in_function, is_conditional))
            if name in ("if", "elseif", "else"):
                blocks.append(blocks[-1] | _required([] if name == "else" else words))
            elif name == "add_subdirectory" and words:
                for each in _folders(files, words[0], folder, top):
                    yield from follow(join(each, "CMakeLists.txt"), each, this, depth + 1)
            elif name == "include" and words:
                module = posixpath.basename(words[0]).removesuffix(".cmake")
                # A variable could name any of them.
                for each in files.under(top, ".cmake") if "${" in module else modules[module]:
                    yield from follow(each, folder, this, depth + 1)

    return list(follow(join(top, "CMakeLists.txt"), top, None, 0))


def _calls(text: str) -> Iterator[tuple[str, list[str]]]:
    name, words, depth = "", list[str](), 0
    for token in (match[0] for match in _TOKEN.finditer(text)):
        if token == "(":
            depth += 1
        elif token == ")":
            if depth == 1:
                yield name.lower(), words
            depth = max(depth - 1, 0)
        elif token.startswith("#"):
            continue
        elif depth:
            words.append(token.strip('"'))
        else:
            name, words = token, []


def _required(condition: list[str]) -> frozenset[str]:
    """Of `A OR B`, the first stands for both."""
    first = " ".join(condition).partition(" OR ")[0]
    terms = (re.fullmatch(r"(?:\$\{)?(\w+)\}?", term) for term in first.split(" AND "))
    return frozenset(term[1] for term in terms if term)


def _folders(files: Files, word: str, folder: str, top: str) -> list[str]:
    start = top if _TOP.match(_HERE.sub("", word)) else folder
    fixed, variable, _ = _TOP.sub("", _HERE.sub("", word)).partition("${")
    if not variable:
        return [] if is_vendored(path := join(start, fixed)) else [path]
    # A variable could name any folder there.
    parent = join(start, posixpath.dirname(fixed))
    below = map(posixpath.dirname, files.under(parent, "/CMakeLists.txt"))
    return [each for each in below if posixpath.dirname(each) == parent]
