"""Finds a target's GPUs. Each failure names its fix."""

from collections.abc import Awaitable, Callable, Mapping, Sequence

from gpuci import archs
from gpuci.archs import Language
from gpuci.config.targets import Target
from gpuci.devices import amd, nvidia
from gpuci.devices.gpu import Gpu, apply_mask, inherited_mask
from gpuci.devices.names import names_gpu
from gpuci.engine.remote import Remote
from gpuci.engine.tasks import gather
from gpuci.errors import TargetError
from gpuci.text import one_line

SMI_SECONDS = 20
WITHOUT_GPU = "To run without a GPU, use `-t cpu`, or set `device: cpu` on the target."


# Runs the first of these programs that exists, for what it prints. None if there is none.
Ask = Callable[[Sequence[str], list[str]], Awaitable[str | None]]
Masks = Callable[[], Awaitable[Mapping[str, str]]]


async def find_gpus(ask: Ask, target: Target, masks: Masks) -> list[Gpu]:
    """All of one model, so that the code suits each and their times compare."""

    async def attempt(language: Language) -> list[Gpu] | TargetError:
        try:
            gpus = await list_gpus(ask, language)
            return await _visible(ask, gpus, await masks()) if gpus else []
        except TargetError as error:
            return error

    found = await gather(map(attempt, archs.VENDORS))
    gpus = [gpu for each in found if isinstance(each, list) for gpu in each]
    failures = [each for each in found if isinstance(each, TargetError)]
    # One vendor's broken driver matters unless the config asks for the other's GPU.
    wanted = [gpu for gpu in gpus if _is_wanted(gpu, target)]
    if failures and not (wanted and (target.gpu or target.arch or wanted[0].language == "cuda")):
        raise failures[0]
    if not gpus:
        raise TargetError(
            "there is no GPU driver: neither nvidia-smi nor rocminfo is on the PATH. "
            f"Install the vendor's driver. {WITHOUT_GPU}"
        )
    if not wanted:
        key = "gpu" if target.gpu else "arch"
        present = " and ".join(dict.fromkeys(gpu.name for gpu in gpus))
        raise TargetError(
            f"the config says `{key}: {getattr(target, key)}`, but this machine has {present}. "
            f"Correct `{key}`, or the host."
        )
    return [gpu for gpu in wanted if (gpu.name, gpu.arch) == (wanted[0].name, wanted[0].arch)]


def _is_wanted(gpu: Gpu, target: Target) -> bool:
    if not (name := target.expected_gpu):
        return not target.arch or archs.language_of(target.arch) == gpu.language
    # Where the driver has no name for an AMD card, its architecture must do.
    nameless = gpu.name in (gpu.arch, "AMD Radeon Graphics")
    by_arch = gpu.arch in (name.lower(), nameless and archs.of_card(name))
    return names_gpu(name, gpu.name) or (bool(gpu.arch) and by_arch)


def asker(remote: Remote) -> Ask:
    async def ask(places: Sequence[str], arguments: list[str]) -> str | None:
        ending, output = await remote.ask(places, ["", *arguments], timeout=SMI_SECONDS)
        if ending.outcome == "timeout":
            raise no_answer(places[0])
        return None if ending.outcome == "not_found" else output

    return ask


def no_answer(tool: str) -> TargetError:
    return TargetError(
        f"{tool} did not answer in {SMI_SECONDS} s. "
        "The driver may be stuck: look at `dmesg`, or reboot."
    )


async def list_gpus(ask: Ask, language: Language, only: str | None = None) -> list[Gpu]:
    """There are none if the vendor's tool is not installed."""
    if language == "hip":
        if (output := await ask(amd.ROCMINFO_PLACES, [])) is None:
            return []
        said = "it lists no GPU" if "HSA Agents" in output else output
        return _require(amd.parse_gpus(output), "rocminfo", said)
    one = ["-i", only] if only else []
    output = await ask(nvidia.SMI_PLACES, [*nvidia.query_arguments(with_arch=True), *one])
    if output and nvidia.lacks_arch_field(output):
        output = await ask(nvidia.SMI_PLACES, [*nvidia.query_arguments(with_arch=False), *one])
    return [] if output is None else _require(nvidia.parse_gpus(output), "nvidia-smi", output)


def _require(gpus: list[Gpu], tool: str, output: str) -> list[Gpu]:
    if not gpus:
        raise TargetError(
            f'{tool} finds no working GPU: "{one_line(output, 200)}". '
            f"Repair the driver. {WITHOUT_GPU}"
        )
    return gpus


async def _visible(ask: Ask, gpus: list[Gpu], env: Mapping[str, str]) -> list[Gpu]:
    mask = inherited_mask(gpus[0].language, env)
    if not mask:
        return gpus
    name, value = mask
    listing = await ask(nvidia.SMI_PLACES, nvidia.LIST_ARGUMENTS) if "MIG-" in value else ""
    if visible := apply_mask(value, gpus, nvidia.parse_mig_instances(listing or "", gpus)):
        return visible
    raise TargetError(f'{name}="{value}" hides every GPU. Unset it, or name one. {WITHOUT_GPU}')
