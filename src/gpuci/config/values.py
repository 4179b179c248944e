"""The types of value in a config. Each accepts the spellings that people use."""

import re
import shlex
from collections.abc import Callable, Iterable
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetCoreSchemaHandler,
    GetJsonSchemaHandler,
    GetPydanticSchema,
    PlainValidator,
    StringConstraints,
    TypeAdapter,
    ValidationInfo,
    WithJsonSchema,
    model_validator,
)
from pydantic_core import CoreSchema, PydanticCustomError, core_schema

from gpuci import archs, limits
from gpuci.errors import did_you_mean

T = TypeVar("T")

_NUMBER = r"(\d+(?:\.\d+)?)"
_UNITS = "ms|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?"
_DURATION_PART = rf"{_NUMBER}\s*({_UNITS})(?![a-z])\s*"
_UNIT_SECONDS = {"m": 60, "h": 3600, "d": 86400}
_LONGEST_SECONDS = 7 * 24 * 3600


def problem_at(*path: str | int, message: str) -> PydanticCustomError:
    """An error from a whole model's validator, about one place inside that model."""
    return PydanticCustomError("inner", "{message}", {"path": path, "message": message})


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        for key in data:
            if key not in cls.model_fields:
                raise problem_at(key, message=f"unknown key. {cls.suggest_key(key)}")
        # A key left blank is a key left out.
        return {key: value for key, value in data.items() if value is not None}

    @classmethod
    def suggest_key(cls, key: str) -> str:
        return did_you_mean(key, cls.model_fields)


def one_of(
    choices: Callable[[], Iterable[type[Section]]], choose: Callable[[Any], type[Section]]
) -> GetPydanticSchema:
    """A section whose model is chosen, imported and built only once there is a value for it."""

    def validate(value: object, info: ValidationInfo) -> Section:
        return choose(value).model_validate(value, context=info.context)

    def describe(_: object, json_schema_of: GetJsonSchemaHandler) -> dict[str, Any]:
        # A schema gets its place in $defs only if it is inside another schema.
        inner = (core_schema.chain_schema([TypeAdapter(each).core_schema]) for each in choices())
        first, *others = map(json_schema_of, inner)
        return {"oneOf": [first, *others]} if others else first

    validator = Annotated[Any, PlainValidator(validate)]
    return GetPydanticSchema(lambda _, handler: handler.generate_schema(validator), describe)


def _built_when_used(section: type[Section], handler: GetCoreSchemaHandler) -> CoreSchema:
    return handler.generate_schema(Annotated[Any, one_of(lambda: [section], lambda _: section)])


# For a section within another. Validators are slow to build, and a config needs few of them.
Lazy = Annotated[T, GetPydanticSchema(_built_when_used)]


class AlsoAccepts:
    """Adds to a type's JSON Schema another spelling that its validator accepts."""

    def __init__(self, schema: dict[str, Any] | None = None) -> None:
        self._schema = schema

    def __get_pydantic_json_schema__(
        self, core: CoreSchema, handler: GetJsonSchemaHandler
    ) -> dict[str, Any]:
        usual = handler(core)
        return {"anyOf": [usual, self._schema or usual["items"]]}


def lower(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def parse_seconds(value: object) -> float:
    text = re.sub(r"^(\d+):(\d\d):(\d\d)$", r"\1h\2m\3s", str(value).strip().lower())
    if len(text) > 40 or not re.fullmatch(f"{_NUMBER}|(?:{_DURATION_PART})+", text):
        raise ValueError(f"`{value}` is not a length of time. Write 120, 90s, 2m or 1h30m.")
    seconds = sum(
        float(number) * (0.001 if unit == "ms" else _UNIT_SECONDS.get(unit[:1], 1))
        for number, unit in re.findall(_DURATION_PART, text) or [(text, "s")]
    )
    if not 0.001 <= seconds <= _LONGEST_SECONDS:
        raise ValueError(f"`{value}` is out of range. Give more than 0 and at most 7 days.")
    return seconds


def parse_runs(value: object) -> int | str:
    text = str(value).strip().lower()
    if text == "auto":
        return text
    if not re.fullmatch(r"[0-9]{1,6}", text) or not 1 <= int(text) <= 100_000:
        raise ValueError(f"`{value}` is not a number of runs. Give 1 to 100000, or auto.")
    return int(text)


def parse_gpu_count(value: object) -> int | str:
    text = str(value).strip().lower()
    if text != "all" and not re.fullmatch(r"[0-9]{1,4}", text):
        raise ValueError(f"`{value}` is not a number of GPUs. Give 0, a number, or all.")
    return text if text == "all" else int(text)


def parse_bytes(value: object) -> int:
    match = re.fullmatch(_NUMBER + r"\s*(?:([kmgt])i?)?b?", str(value).strip().lower()[:40])
    if not match:
        raise ValueError(f"`{value}` is not a size. Write 4096, 48KiB or 2GB.")
    power = " kmgt".index(match[2] or " ")
    # 48KB is 48 times 1024, as it is in the vendors' own tools.
    return int(float(match[1]) * 1024**power)


def _without(unit: str) -> BeforeValidator:
    """Lets a number be written with its unit, which is a pattern."""
    return BeforeValidator(lambda text: re.sub(unit, "", text) if isinstance(text, str) else text)


def _split_archs(value: object) -> object:
    items = _as_list(value)
    if not all(isinstance(item, str) for item in items):
        return items
    return [part for item in items for part in archs.split(str(item))]


def _parse_arch_limit(text: str) -> str:
    if archs.is_open_ended(text):
        return archs.base(archs.parse(text.removesuffix("+"))) + "+"
    return archs.parse(text)


def _check_text(text: str) -> str:
    if re.search("[\0\ud800-\udfff]", text):
        raise ValueError("this holds a character that no command can take. Remove it.")
    return text


def _check_name(text: str) -> str:
    if not text.strip() or re.search("[\x00-\x1f\x7f-\x9f]", text):
        raise ValueError("this must be one line, and not empty.")
    return text.strip()


def _split_words(items: list[str]) -> list[str]:
    try:
        return [word for item in items for word in shlex.split(item)]
    except ValueError:
        raise ValueError(
            "a quote is never closed. Close it, or put a backslash before it."
        ) from None


def _check_pattern(pattern: str) -> str:
    import regex  # slow to import, and most configs have no pattern

    try:
        regex.compile(pattern)
    except (regex.error, RecursionError) as error:
        message = f"`{pattern}` is not a regular expression: {error}. Put \\ before ( [ * + or ?."
        raise ValueError(message) from None
    return pattern


def _as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _as_arguments(value: object) -> object:
    return _split_words([value]) if isinstance(value, str) else value


OneOrMore = Annotated[list[T], BeforeValidator(_as_list), AlsoAccepts()]
Text = Annotated[
    str, AfterValidator(_check_text), WithJsonSchema({"type": ["string", "number", "boolean"]})
]
Name = Annotated[Text, AfterValidator(_check_name)]
VariableName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
Pattern = Annotated[Text, AfterValidator(_check_pattern)]
# One item may hold several words, as in "-Xcompiler -Wall".
Flags = Annotated[OneOrMore[Text], AfterValidator(_split_words)]
# A list's items are kept whole; a single string is split as a shell would.
Arguments = Annotated[list[Text], BeforeValidator(_as_arguments), AlsoAccepts()]
Arch = Annotated[Name, AfterValidator(archs.parse)]
Archs = Annotated[list[Arch], BeforeValidator(_split_archs), AlsoAccepts()]
# This also takes `sm_80+`.
_ArchLimit = Annotated[Name, AfterValidator(_parse_arch_limit)]
ArchLimits = Annotated[list[_ArchLimit], BeforeValidator(_split_archs), AlsoAccepts()]
_NUMBER_OR_TEXT = WithJsonSchema({"type": ["number", "string"]})
Bytes = Annotated[int, BeforeValidator(parse_bytes), _NUMBER_OR_TEXT]
Percent = Annotated[float, Field(ge=0, le=100), _without(r"%\Z"), _NUMBER_OR_TEXT]
_QUOTED_NUMBER = AlsoAccepts({"type": "string", "pattern": r"^[0-9.]+$"})
Count = Annotated[int, Field(ge=0, le=100_000), _QUOTED_NUMBER]
Slots = Annotated[int, Field(ge=1, le=256), _QUOTED_NUMBER]
MachineCount = Annotated[int, Field(ge=1, le=limits.MACHINES), _QUOTED_NUMBER]
Port = Annotated[int, Field(ge=1, le=65535), _QUOTED_NUMBER]
_IN_GIGABYTES = _without(r"(?i)\s*gi?b?$")
Gigabytes = Annotated[int, Field(ge=0, le=100_000), _IN_GIGABYTES, _NUMBER_OR_TEXT]
GpuMemory = Annotated[float, Field(ge=0, le=1000), _IN_GIGABYTES, _NUMBER_OR_TEXT]
Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False), _without(r"^\$"), _NUMBER_OR_TEXT]
Seconds = Annotated[float, BeforeValidator(parse_seconds), _NUMBER_OR_TEXT]
_INTEGER_OR_TEXT = WithJsonSchema({"type": ["integer", "string"]})
GpuCount = Annotated[int | Literal["all"], BeforeValidator(parse_gpu_count), _INTEGER_OR_TEXT]
_RUNS = [{"type": "integer", "minimum": 1}, {"type": "string", "pattern": "^(auto|[0-9]+)$"}]
Runs = Annotated[int | str, BeforeValidator(parse_runs), WithJsonSchema({"anyOf": _RUNS})]
