"""`container:`, which the top level, a target, a suite and a build can each have."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from gpuci.config.values import AlsoAccepts, Bytes, Flags, Lazy, Name, OneOrMore, Section, lower

Engine = Literal["docker", "podman", "apptainer"]


def check_image(text: str) -> str:
    if text.startswith("-") or not text.isprintable() or not text.strip():
        raise ValueError(f"`{text}` is not the name of an image. Flags go in `options`.")
    return text


def under(key: str) -> BeforeValidator:
    """Lets a single value stand for `key: value`."""
    return BeforeValidator(lambda value: {key: value} if isinstance(value, str) else value)


_TEXT = AlsoAccepts({"type": ["string", "boolean"]})
_Image = Annotated[Name, AfterValidator(check_image)]


class ContainerSettings(Section):
    image: Annotated[dict[Name, _Image], under("default"), _TEXT] = Field(default_factory=dict)
    """An image, or `branch: image` lines with a `default`. With none, there is no container."""
    engine: Annotated[Engine, BeforeValidator(lower)] | None = None
    """Without it, the first of these that the target has."""
    pull: Annotated[Literal["missing", "always", "never"], BeforeValidator(lower)] = "missing"
    shm_size: Bytes | None = None
    mounts: OneOrMore[Name] = Field(default_factory=list)
    """More of the target's folders, as SOURCE[:DESTINATION][:ro]."""
    options: Flags = Field(default_factory=list)
    """More flags for the engine, such as --network=host."""
    devices_file: Name | None = None
    """A file of --device flags for AMD GPUs, used if the target has it."""


Container = Annotated[Lazy[ContainerSettings], under("image"), _TEXT]
