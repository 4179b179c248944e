"""`launches:`, which says how to run a kernel that has no main(), and expands its sweeps."""

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, Tag, model_validator

from gpuci import limits
from gpuci.config.expressions import Number, evaluate, evaluate_whole
from gpuci.config.per_target import LaunchOnTarget, chosen
from gpuci.config.values import Lazy, Name, OneOrMore, Section, lower, problem_at
from gpuci.errors import did_you_mean

Mode = Literal["in", "out", "inout"]
# Text from these keys is compiled, so it may hold only names and types.
_CPP_NAME = re.compile(r"[\w:]+(\s*<[\w\s:<>,*+.-]*>)?")
_CPP_TYPE = re.compile(r"[A-Za-z_][\w :]*")
_MOST = 2**31 - 1
_TOLERANCES = ("rtol", "atol")


@dataclass(frozen=True)
class Buffer:
    size: int
    mode: Mode
    range: tuple[Number, Number] | None = None
    # Each element holds its own index, not a random number.
    indexed: bool = False


@dataclass(frozen=True)
class Reference:
    """What a launch's outputs are compared with."""

    # `cpu`, `base` or `file.py:function`.
    source: str
    params: dict[str, Number | str]
    # The `rtol` and `atol` that the launch sets, and those that each buffer does.
    tolerances: dict[str, Number]
    buffer_tolerances: dict[str, dict[str, Number]]

    @property
    def is_function(self) -> bool:
        return ":" in self.source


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
    # Launches that differ only in their reference do the same work.
    reference: Reference | None = field(default=None, compare=False)

    @property
    def buffers(self) -> dict[str, Buffer]:
        return {name: each for name, each in self.args.items() if isinstance(each, Buffer)}


def _parse_reference(text: str) -> str:
    if text.lower() in ("cpu", "base"):
        return text.lower()
    # People who know pytest write two colons.
    match = re.fullmatch(r"(.+\.py)\s*::?\s*(\w+)", text)
    if not match:
        raise ValueError(f"`{text}` is not a reference. Write file.py:function, cpu or base.")
    return f"{match[1]}:{match[2]}"


class BufferEntry(Section):
    size: Name
    """How many elements it has."""
    mode: Annotated[Mode, BeforeValidator(lower)] = "in"
    """An out buffer must be written in full. An inout buffer is read and written."""
    range: tuple[Name, Name] | None = None
    """The least and greatest of its random inputs."""
    rtol: Name | None = None
    """In place of the launch's."""
    atol: Name | None = None
    """In place of the launch's."""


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


def _amount(text: str, names: dict[str, Number | str], *path: str) -> Number:
    with _blame(*path):
        amount = evaluate(text, names)
        if amount < 0:
            raise ValueError("this cannot be negative.")
        return amount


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
    reference: Annotated[Name, AfterValidator(_parse_reference)] | None = None
    """What to compare its outputs with: file.py:function, cpu or base."""
    rtol: Name | None = None
    """How far a value may be from the reference's, as a part of that value."""
    atol: Name | None = None
    """How much further it may be, whatever the value."""
    per_target: dict[Name, Lazy[LaunchOnTarget]] = Field(default_factory=dict)
    """Other `params` for a target, by its name, or for every cpu or gpu target."""

    @model_validator(mode="after")
    def _works_out(self) -> Self:
        if not _CPP_NAME.fullmatch(self.kernel):
            message = "this is not a kernel's name. Write it like ns::matmul<32>."
            raise problem_at("kernel", message=message)
        self._check_what_is_compared()
        self._check_sweep()
        for key, other in self.per_target.items():
            for name in other.params.keys() - self.params.keys():
                message = f"the launch has no such param. {did_you_mean(name, self.params)}"
                raise problem_at("per_target", key, "params", name, message=message)
            with _blame("per_target", key, "params"):
                self.on_target([key])._check_sweep()
        return self

    def on_target(self, keys: Sequence[str]) -> Self:
        other = chosen(self.per_target, keys)
        params = self.params | other.params if other else self.params
        return self.model_copy(update={"params": params, "per_target": {}})

    def _check_sweep(self) -> None:
        count = math.prod(map(len, self.params.values()))
        if not 1 <= count <= limits.LAUNCHES_PER_ENTRY:
            message = f"this makes {count:,} launches. Give 1 to {limits.LAUNCHES_PER_ENTRY:,}."
            raise problem_at("params", message=message)
        self.expand()

    @property
    def _buffers(self) -> dict[str, BufferEntry]:
        return {name: each for name, each in self.args.items() if isinstance(each, BufferEntry)}

    def _check_what_is_compared(self) -> None:
        if self.reference and all(each.mode == "in" for each in self._buffers.values()):
            message = "there is no output to compare. Give a buffer `mode: out` or `mode: inout`."
            raise problem_at("reference", message=message)
        for key in _TOLERANCES:
            unused = "there is no `reference` for this to apply to. Add one."
            if getattr(self, key) and not self.reference:
                raise problem_at(key, message=unused)
            for name, buffer in self._buffers.items():
                if getattr(buffer, key) and not self.reference:
                    raise problem_at("args", name, key, message=unused)
                if getattr(buffer, key) and buffer.mode == "in":
                    message = "an input is not compared. Give it `mode: out` or `mode: inout`."
                    raise problem_at("args", name, key, message=message)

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
        filled = re.sub(r"\w+", lambda word: str(names.get(word[0], word[0])), template)
        kernel = base.strip() + angle + filled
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
            bytes=_amount(self.bytes, names, "bytes"),
            flops=_amount(self.flops, names, "flops"),
            reference=self._reference(names),
        )

    def _reference(self, names: dict[str, Number | str]) -> Reference | None:
        def tolerances(holder: Section, *path: str) -> dict[str, Number]:
            texts = {key: getattr(holder, key) for key in _TOLERANCES}
            return {key: _amount(text, names, *path, key) for key, text in texts.items() if text}

        if not self.reference:
            return None
        own = {name: tolerances(each, "args", name) for name, each in self._buffers.items()}
        return Reference(self.reference, names, tolerances(self), own)

    def _dimensions(self, key: str, names: dict[str, Number | str]) -> tuple[int, ...]:
        with _blame(key):
            sizes = tuple(evaluate_whole(text, names, 1, _MOST) for text in getattr(self, key))
            if not 1 <= len(sizes) <= 3:
                raise ValueError("give one, two or three sizes.")
            return sizes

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
