"""`launches:`, which says how to run a kernel that has no main(), and its sweeps worked out."""

import itertools
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Discriminator, Field, Tag, model_validator

from gpuci import limits
from gpuci.config.expressions import Number, evaluate, evaluate_whole
from gpuci.config.values import Name, OneOrMore, Section, lower, problem_at

Mode = Literal["in", "out", "inout"]
# Text from these keys is compiled, so it may name things and do no more.
_CPP_NAME = re.compile(r"[\w:]+(\s*<[\w\s:<>,*+.-]*>)?")
_CPP_TYPE = re.compile(r"[A-Za-z_][\w :]*")
_MOST = 2**31 - 1


@dataclass(frozen=True)
class Buffer:
    size: int
    mode: Mode
    range: tuple[Number, Number] | None = None
    # Each element holds its own index, not a random number.
    indexed: bool = False


@dataclass(frozen=True)
class Launch:
    """One launch, with every expression worked out."""

    kernel: str
    label: str
    grid: tuple[int, ...]
    block: tuple[int, ...]
    args: dict[str, Buffer | list[Number]]
    shared_bytes: int = 0
    bytes: Number = 0
    flops: Number = 0


class BufferEntry(Section):
    size: Name
    """How many elements it has."""
    mode: Annotated[Mode, BeforeValidator(lower)] = "in"
    """An out buffer must be written in full. An inout buffer is read and written."""
    range: tuple[Name, Name] | None = None
    """The least and greatest of its random inputs."""


def _kind_of_argument(value: Any) -> str:
    return "(buffer)" if isinstance(value, dict | BufferEntry) else "(value)"


Argument = Annotated[
    Annotated[BufferEntry, Tag("(buffer)")] | Annotated[OneOrMore[Name], Tag("(value)")],
    Discriminator(_kind_of_argument),
]


@contextmanager
def _blame(*path: str | int) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise problem_at(*path, message=str(error)) from None


class LaunchEntry(Section):
    kernel: Name
    """Its name, with any template arguments."""
    params: dict[str, OneOrMore[Name]] = Field(default_factory=dict)
    """Names for the other keys to use. The launch runs for each combination of their values."""
    grid: OneOrMore[Name]
    block: OneOrMore[Name]
    shared_bytes: Name = "0"
    """Dynamic shared memory."""
    args: dict[str, Argument] = Field(default_factory=dict)
    """A buffer or a value for each of the kernel's parameters, by name."""
    bytes: Name = "0"
    """The bytes that one launch moves, for GB/s."""
    flops: Name = "0"
    """The operations that one launch does, for FLOP/s."""

    @model_validator(mode="after")
    def _works_out(self) -> Self:
        if not _CPP_NAME.fullmatch(self.kernel):
            raise problem_at(
                "kernel", message="this is not a kernel's name. Write it like ns::matmul<32>."
            )
        combinations = math.prod(map(len, self.params.values()))
        if not 1 <= combinations <= limits.LAUNCHES_PER_ENTRY:
            message = (
                f"this makes {combinations:,} launches. Give 1 to {limits.LAUNCHES_PER_ENTRY:,}."
            )
            raise problem_at("params", message=message)
        self.expand()
        return self

    def expand(self) -> list[Launch]:
        launches = []
        for texts in itertools.product(*self.params.values()):
            names: dict[str, Number | str] = {}
            for name, text in zip(self.params, texts, strict=True):
                is_type = _CPP_TYPE.fullmatch(text) and text not in names
                with _blame("params", name):
                    names[name] = text if is_type else evaluate(text, names)
            launches.append(self._launch(names))
        return launches

    def _launch(self, names: dict[str, Number | str]) -> Launch:
        base, angle, template = self.kernel.partition("<")
        kernel = (
            base.strip()
            + angle
            + re.sub(r"\w+", lambda word: str(names.get(word[0], word[0])), template)
        )
        in_template = re.findall(r"\w+", template)
        swept = (f"{name}={value}" for name, value in names.items() if name not in in_template)
        with _blame("shared_bytes"):
            shared_bytes = evaluate_whole(self.shared_bytes, names, 0, _MOST)
        return Launch(
            kernel=kernel,
            label=" ".join([kernel, *swept]),
            grid=self._dimensions("grid", names),
            block=self._dimensions("block", names),
            args={name: self._argument(name, names) for name in self.args},
            shared_bytes=shared_bytes,
            bytes=self._work("bytes", names),
            flops=self._work("flops", names),
        )

    def _dimensions(self, key: str, names: dict[str, Number | str]) -> tuple[int, ...]:
        with _blame(key):
            sizes = tuple(evaluate_whole(text, names, 1, _MOST) for text in getattr(self, key))
            if not 1 <= len(sizes) <= 3:
                raise ValueError("give one, two or three sizes.")
            return sizes

    def _work(self, key: str, names: dict[str, Number | str]) -> Number:
        with _blame(key):
            work = evaluate(getattr(self, key), names)
            if work < 0:
                raise ValueError("this cannot be negative.")
            return work

    def _argument(self, name: str, names: dict[str, Number | str]) -> Buffer | list[Number]:
        entry = self.args[name]
        with _blame("args", name):
            if isinstance(entry, list):
                return [evaluate(text, names) for text in entry]
            size = evaluate_whole(entry.size, names, 1, 2**40)
            if entry.range is None:
                return Buffer(size, entry.mode)
            low, high = (evaluate(text, names) for text in entry.range)
            if low > high:
                raise ValueError("the range is backwards. Put its least value first.")
            return Buffer(size, entry.mode, (low, high))
