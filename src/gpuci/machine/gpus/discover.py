"""Finds a target's GPUs. Each failure names its fix."""

from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from dataclasses import replace

from gpuci import archs
from gpuci.archs import Language
from gpuci.config.targets import Target
from gpuci.devices import amd, nvidia
from gpuci.devices.gpu import (
    CUDA_MASK,
    HIP_MASK,
    ROCR_MASK,
    Gpu,
    Listing,
    LostCard,
    apply_mask,
    entries_of,
    inherited_mask,
)
from gpuci.devices.names import names_gpu
from gpuci.errors import TargetError
from gpuci.machine.client import Remote
from gpuci.util.tasks import gather, task_group
from gpuci.util.text import one_line

SMI_SECONDS = 20
WITHOUT_GPU = "To run without a GPU, use `-t cpu`, or set `device: cpu` on the target."


# Runs the first of these programs that exists, and returns its output. None if none exists.
Ask = Callable[[Sequence[str], list[str]], Coroutine[None, None, str | None]]
Masks = Callable[[], Awaitable[Mapping[str, str]]]


async def find_gpus(ask: Ask, target: Target, masks: Masks) -> list[Gpu]:
    """Returns GPUs of one model only, so that one build suits them all and times compare."""

    async def attempt(language: Language) -> list[Gpu] | TargetError:
        try:
            listing = await _list_with_unstarted(ask, language)
            return await _usable(ask, language, listing, await masks()) if listing else []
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
    # If the driver has no name for an AMD card, match the card by its architecture.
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


async def list_gpus(ask: Ask, language: Language, only: str | None = None) -> Listing | None:
    """None if the vendor's tool is not installed. `only` picks one of NVIDIA's cards."""
    if language == "hip":
        if (output := await ask(amd.ROCMINFO_PLACES, [])) is None:
            return None
        said = "it lists no GPU" if "HSA Agents" in output else output
        return Listing(amd.parse_gpus(output), said=said)

    async def query(fields: Sequence[str]) -> str | None:
        one = ["-i", only] if only else []
        output = await ask(nvidia.SMI_PLACES, [*nvidia.query_arguments(fields), *one])
        if output and nvidia.lacks_a_field(output):
            return await ask(nvidia.SMI_PLACES, [*nvidia.query_arguments(fields[:-1]), *one])
        return output

    identity, health = await gather(map(query, (nvidia.IDENTITY, nvidia.HEALTH)))
    return None if identity is None else nvidia.parse_listing(identity, health or "", not only)


async def _list_with_unstarted(ask: Ask, language: Language) -> Listing | None:
    """Also asks the kernel, since the tools leave out a card that the driver could not start."""
    is_amd = language == "hip"
    look = (amd.READ_EACH, amd.PCI_FILES) if is_amd else (nvidia.OPEN_EACH, nvidia.DEVICE_FILES)
    async with task_group() as group:
        looking = group.create_task(ask(["sh"], ["-c", look[0], "sh", look[1]]))
        listing = await list_gpus(ask, language)
    if not listing or listing.lost:
        return listing
    seen = looking.result() or ""
    lost = amd.parse_driverless(seen, listing.gpus) if is_amd else nvidia.parse_unopened(seen)
    gpus = [replace(gpu, by_index=False) for gpu in listing.gpus] if lost else listing.gpus
    return replace(listing, gpus=gpus, lost=lost)


async def _usable(
    ask: Ask, language: Language, listing: Listing, env: Mapping[str, str]
) -> list[Gpu]:
    """The GPUs that the inherited masks allow. A lost card is an error unless it is masked."""
    gpus, mask = list(listing.gpus), inherited_mask(language, env)
    if listing.lost and not gpus and mask:
        # One lost card keeps an older nvidia-smi from listing any, unless it is asked for one.
        singles = await gather(list_gpus(ask, language, entry) for entry in entries_of(mask[1]))
        gpus = [gpu for each in singles if each for gpu in each.gpus]
    if not gpus:
        tool = "rocminfo" if language == "hip" else "nvidia-smi"
        said = _described(listing.lost) or f'"{one_line(listing.said, 200)}"'
        others = f"If other cards work, name them in {CUDA_MASK}. " if listing.lost else ""
        raise TargetError(
            f"{tool} finds no working GPU: {said}. Repair the driver. {others}{WITHOUT_GPU}"
        )
    outer = env.get(ROCR_MASK) if language == "hip" else None
    if outer and len(entries_of(outer)) > len(gpus):
        raise _fewer_than_named(ROCR_MASK, outer, len(gpus))
    if not mask:
        if listing.lost and not outer:
            raise _lost(listing.lost, HIP_MASK if language == "hip" else CUDA_MASK, gpus)
        return gpus
    name, value = mask
    tree = await ask(nvidia.SMI_PLACES, nvidia.LIST_ARGUMENTS) if "MIG-" in value else ""
    instances, entries = nvidia.parse_mig_instances(tree or "", gpus), entries_of(value)
    visible = apply_mask(value, gpus, instances)
    if len(visible) < len(entries) and listing.lost:
        working = [gpu for entry in entries for gpu in apply_mask(entry, gpus, instances)]
        raise _lost(listing.lost, name, working or gpus)
    if not visible:
        raise TargetError(f'{name}="{value}" hides every GPU. Unset it, or name one. {WITHOUT_GPU}')
    if len(visible) < len(entries):
        raise _fewer_than_named(name, value, len(visible))
    return visible


def _described(lost: Sequence[LostCard]) -> str:
    return one_line(", and ".join(map(str, lost)), 400)


def _lost(lost: Sequence[LostCard], mask: str, working: Sequence[Gpu]) -> TargetError:
    entries = [gpu.uuid if gpu.uuid.startswith("MIG-") else str(gpu.index) for gpu in working]
    return TargetError(
        f"{_described(lost)}. Reset the card, or reboot. "
        f"To go on with the others, set {mask}={','.join(entries)} on this machine."
    )


def _fewer_than_named(mask: str, value: str, found: int) -> TargetError:
    return TargetError(
        f'{mask}="{value}" names {len(entries_of(value))} GPUs, but the driver finds {found}. '
        "If a card is lost, reset it, or reboot. To go on without it, take it out of that list."
    )
