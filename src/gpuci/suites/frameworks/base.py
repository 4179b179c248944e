"""What gpuci must know of a test framework: how to list its tests, and how to run some of them."""

import re
import shlex
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

JUNIT = "$GPUCI_OUTPUT/report.xml"

_VARIABLE = re.compile(r"\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})", re.ASCII)


@dataclass(frozen=True)
class Batch:
    """Tests that one job runs together."""

    name: str
    # What picks them out, in the framework's own terms.
    selectors: Sequence[str]
    size: int
    # The names that the job's report must hold, if they are known.
    tests: Sequence[str] = ()
    # Whether no other job of the suite may run at the same time.
    runs_alone: bool = False


class Framework(ABC):
    """Its scripts take the arguments after -- as "$@", and a file's path as $GPUCI_TESTS."""

    def __init__(self, words: Sequence[str]) -> None:
        self._words = words

    @abstractmethod
    def listing_script(self) -> str:
        """Writes $GPUCI_TESTS, for `read_listing`."""

    @abstractmethod
    def read_listing(self, text: str) -> list[Batch]:
        """The smallest batches that can run apart. Raises ValueError for a damaged listing."""

    @abstractmethod
    def selection(self, batch: Batch) -> str:
        """What $GPUCI_TESTS must hold for `script` to run the batch."""

    @abstractmethod
    def script(self) -> str:
        """Runs the tests that $GPUCI_TESTS selects, and writes JUNIT."""

    def for_run(self, arguments: Sequence[str]) -> Sequence[str]:
        """Those of the user's arguments that still apply once the tests have been listed."""
        return arguments


def in_shell(words: Iterable[str]) -> str:
    """Each word stays one word, and only its $NAME and ${NAME} are expanded."""
    return " ".join(map(_quote, words))


def _quote(word: str) -> str:
    parts, start = [], 0
    for match in _VARIABLE.finditer(word):
        text, start = word[start : match.start()], match.end()
        parts += [text and shlex.quote(text), f'"${{{match[1] or match[2]}?}}"']
    return "".join([*parts, shlex.quote(word[start:]) if word[start:] or not parts else ""])
