"""Finds a target's GPUs. Each failure names its fix."""

from collections.abc import Awaitable, Callable, Mapping, Sequence

from gpuci import archs
from gpuci.config.targets import Target
from gpuci.devices import amd, nvidia
from gpuci.devices.gpu import Gpu, apply_mask, inherited_mask
from gpuci.devices.names import names_gpu
from gpuci.engine.remote import Facts, Remote, Reply
from gpuci.engine.tasks import gather
from gpuci.errors import TargetError
from gpuci.text import one_line

SMI_SECONDS = 20
_WITHOUT_GPU = "To run without a GPU, use `-t cpu`, or set `device: cpu` on the target."


async def find_gpus(remote: Remote, target: Target, facts: Reply[Facts]) -> list[Gpu]:
    """All of one model, so that the code suits each and their times compare."""

    async def attempt(
        search: Callable[[Remote, Reply[Facts]], Awaitable[list[Gpu]]],
    ) -> list[Gpu] | TargetError:
        try:
            return await search(remote, facts)
        except TargetError as error:
            return error

    found = await gather(map(attempt, (_nvidia_gpus, _amd_gpus)))
    gpus = [gpu for each in found if isinstance(each, list) for gpu in each]
    failures = [each for each in found if isinstance(each, TargetError)]
    # One vendor's broken driver matters unless the config asks for the other's GPU.
    wanted = [gpu for gpu in gpus if _is_wanted(gpu, target)]
    if failures and not (wanted and (target.gpu or target.arch or wanted[0].language == "cuda")):
        raise failures[0]
    if not gpus:
        raise TargetError(
            "there is no GPU driver: neither nvidia-smi nor rocminfo is on the PATH. "
            f"Install the vendor's driver. {_WITHOUT_GPU}"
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
    if not target.gpu:
        return not target.arch or archs.language_of(target.arch) == gpu.language
    # Where the driver has no name for an AMD card, its architecture must do.
    nameless = gpu.name in (gpu.arch, "AMD Radeon Graphics")
    by_arch = gpu.arch in (target.gpu.lower(), nameless and archs.of_card(target.gpu))
    return names_gpu(target.gpu, gpu.name) or (bool(gpu.arch) and by_arch)


async def _ask(remote: Remote, places: Sequence[str], arguments: list[str]) -> str | None:
    """None if the tool is not installed."""
    ending, output = await remote.ask(places, ["", *arguments], timeout=SMI_SECONDS)
    if ending.outcome == "timeout":
        raise TargetError(
            f"{places[0]} did not answer in {SMI_SECONDS} s. "
            "The driver may be stuck: look at `dmesg`, or reboot."
        )
    return None if ending.outcome == "not_found" else output


async def _nvidia_gpus(remote: Remote, facts: Reply[Facts]) -> list[Gpu]:
    output = await _ask(remote, nvidia.SMI_PLACES, nvidia.query_arguments(with_arch=True))
    if output and nvidia.lacks_arch_field(output):
        output = await _ask(remote, nvidia.SMI_PLACES, nvidia.query_arguments(with_arch=False))
    if output is None:
        return []
    gpus, env = _require(nvidia.parse_gpus(output), "nvidia-smi", output), (await facts).env
    uses_mig = "MIG-" in env.get("CUDA_VISIBLE_DEVICES", "")
    listing = await _ask(remote, nvidia.SMI_PLACES, nvidia.LIST_ARGUMENTS) if uses_mig else ""
    return _visible(gpus, env, nvidia.parse_mig_instances(listing or "", gpus))


async def _amd_gpus(remote: Remote, facts: Reply[Facts]) -> list[Gpu]:
    output = await _ask(remote, amd.ROCMINFO_PLACES, [])
    if output is None:
        return []
    said = "it lists no GPU" if "HSA Agents" in output else output
    return _visible(_require(amd.parse_gpus(output), "rocminfo", said), (await facts).env)


def _require(gpus: list[Gpu], tool: str, output: str) -> list[Gpu]:
    if not gpus:
        raise TargetError(
            f'{tool} finds no working GPU: "{one_line(output, 200)}". '
            f"Repair the driver. {_WITHOUT_GPU}"
        )
    return gpus


def _visible(gpus: list[Gpu], env: Mapping[str, str], instances: Sequence[Gpu] = ()) -> list[Gpu]:
    mask = inherited_mask(gpus[0].language, env)
    if not mask:
        return gpus
    name, value = mask
    if visible := apply_mask(value, gpus, instances):
        return visible
    raise TargetError(f'{name}="{value}" hides every GPU. Unset it, or name one. {_WITHOUT_GPU}')
