"""The way to a machine."""

from collections.abc import Sequence
from typing import Protocol


class Transport(Protocol):
    @property
    def name(self) -> str | None:
        """That of the allocation or rental, if it is one."""

    @property
    def shares_files(self) -> bool:
        """Whether the machine sees the project where it is, so that nothing need be sent."""

    @property
    def is_pinned(self) -> bool | None:
        """Whether any other host in its place would be refused. None where there is no host key."""

    def python_command(self, arguments: Sequence[str]) -> list[str]:
        """A local command whose pipes lead to a Python on the machine."""

    def terminal_command(self, program: str) -> str:
        """What a person types to run a program on the machine, with a terminal."""

    def bundled(self, program: str) -> list[str]:
        """Patterns for copies of a program that were installed along with gpuci."""

    def explain(self, errors: str) -> str | None:
        """The cause and the fix, from what that command printed before it failed."""
