"""How to start a program on a machine."""

from abc import ABC, abstractmethod
from collections.abc import Sequence


class Transport(ABC):
    # The name of the allocation or rental, if the machine is one.
    name: str | None
    # Whether ssh would refuse a host with another key. None if there is no host key.
    is_pinned: bool | None = None
    # Whether the machine sees the project where it is, so that nothing need be sent.
    shares_files = False

    @abstractmethod
    def python_command(self, arguments: Sequence[str]) -> list[str]:
        """A local command whose pipes lead to a Python on the machine."""

    @abstractmethod
    def terminal_command(self, program: str) -> str:
        """What a person types to run a program on the machine, with a terminal."""

    def bundled(self, program: str, header: str | None = None) -> list[str]:
        """Patterns for copies of a program that were installed along with gpuci, and the header."""
        return []

    def explain(self, errors: str) -> str | None:
        """The cause and the fix, given the errors of a `python_command` that failed."""
        return None
