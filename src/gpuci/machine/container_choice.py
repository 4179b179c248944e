"""Works out a job's container from the settings that apply to it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from string import Template
from typing import Literal

from gpuci.config.containers import ContainerSettings, Engine, check_image
from gpuci.errors import GpuciError

_NO_CONTAINER = ("none", "false", "no", "off")


@dataclass(frozen=True)
class Container:
    image: str
    engine: Engine | None = None
    pull: str = "missing"
    shm_size: int | None = None
    mounts: tuple[str, ...] = ()
    options: tuple[str, ...] = ()
    devices_file: str | None = None


@dataclass(frozen=True)
class ImageChoice:
    """What decides between images, apart from the config."""

    override: str | None = None
    branch: str | None = None

    def container(
        self, *layers: ContainerSettings | None, env: Mapping[str, str] = {}
    ) -> Container | None:
        """A later layer's keys win, but mounts and options add up."""
        present = [layer for layer in layers if layer]
        keys = {key: getattr(layer, key) for layer in present for key in layer.model_fields_set}
        images = keys.pop("image", {})
        if not self.override and not images:
            if present:
                raise GpuciError("`container` has no `image`. Add one, or give --image.")
            return None
        # `image: none` in the config wins over --image.
        if [image.lower() in _NO_CONTAINER for image in images.values()] == [True]:
            return None
        image = Template(self.override or self._for_branch(images)).safe_substitute(env)
        if image.lower() in _NO_CONTAINER:
            return None
        try:
            check_image(image)
        except ValueError as error:
            raise GpuciError(str(error)) from None
        for key in ("mounts", "options"):
            keys[key] = tuple(item for layer in present for item in getattr(layer, key))
        return Container(image, **keys)

    def _for_branch(self, images: Mapping[str, str]) -> str:
        branch = self.branch or ""
        matching = [key for key in images if branch and fnmatchcase(branch, key)]
        for key in (branch, *matching, "default"):
            if key in images:
                return images[key]
        raise GpuciError(
            f"`container.image` has no image for the branch `{branch or '(none)'}`. "
            "Add one, or a `default`, or give --image."
        )


@dataclass(frozen=True)
class CompilerRequest:
    """Which compiler a job needs, and where. The flags can choose its host compiler and linker."""

    kind: Literal["cuda", "hip", "cpu"]
    flags: Sequence[str]
    container: Container | None
