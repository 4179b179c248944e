"""Finds a target's GPUs and compiler. Each failure names its fix."""

import re

from gpuci.config.targets import Target
from gpuci.devices import nvidia
from gpuci.devices.names import names_gpu
from gpuci.devices.nvidia import Gpu
from gpuci.engine.remote import Remote
from gpuci.engine.tasks import gather
from gpuci.errors import TargetError
from gpuci.results.model import TargetResult
from gpuci.text import one_line
from gpuci.toolchains import cpu, nvcc
from gpuci.toolchains.base import Support, Toolchain

SMI_SECONDS = 20
_LOGIN_SECONDS = 10


async def probe(
    remote: Remote, target: Target, support: Support, found: TargetResult
) -> tuple[Toolchain, list[str]]:
    """Returns the toolchain and the GPUs' UUIDs, and fills in `found` as far as it gets."""
    found.python = remote.facts.python_version
    if target.device == "cpu":
        found.arch = target.arch or cpu.DEFAULT_ARCH
        program, found.compiler = await _find_cxx(remote, target)
        return cpu.Cpu(program, "clang" in found.compiler, found.arch, support), []

    gpus = _choose_gpus(await _find_gpus(remote), target)
    found.gpu, found.gpu_count, found.driver = gpus[0].name, len(gpus), gpus[0].driver
    found.arch = target.arch or gpus[0].arch
    if not found.arch:
        raise TargetError(
            f"driver {found.driver} does not tell the GPU's architecture. "
            "Set `arch` on this target, as in sm_80."
        )
    program = await _find_nvcc(remote, target)
    (_, about), (_, codes) = await gather(
        remote.ask(program, flag) for flag in ("--version", "--list-gpu-code")
    )
    version = nvcc.parse_version(about)
    if not version:
        raise TargetError(
            f"{program} does not work ({one_line(about)}). Set `nvcc` to one that does."
        )
    found.compiler = f"nvcc {version}"
    if not nvcc.builds_for(found.arch, codes):
        raise TargetError(
            f"nvcc {version} ({program}) cannot build for {found.arch}, which the {found.gpu} "
            "needs. Install a CUDA toolkit that can, and give its path as `nvcc`."
        )
    return nvcc.Nvcc(program, found.arch, support), [gpu.uuid for gpu in gpus]


async def _find_cxx(remote: Remote, target: Target) -> tuple[str, str]:
    names = (
        [target.cxx]
        if target.cxx
        else [*remote.facts.env.get("CXX", "").split()[-1:], *cpu.COMPILERS]
    )
    programs = await remote.find(names)
    if not programs:
        raise TargetError(
            f"there is no C++ compiler ({', '.join(names)}). "
            "Install g++, or give its path as `cxx`."
        )
    ending, about = await remote.ask(programs[0], "--version")
    if not ending.succeeded:
        raise TargetError(
            f"{programs[0]} does not work ({one_line(about or ending.reason)}). "
            "Set `cxx` to one that does."
        )
    return programs[0], about.partition("\n")[0]


async def _find_gpus(remote: Remote) -> list[Gpu]:
    without_gpu = "To run without a GPU, use `-t cpu`, or set `device: cpu` on the target."
    programs = await remote.find(nvidia.SMI_PLACES)
    if not programs:
        raise TargetError(
            "there is no GPU driver: nvidia-smi is not on the PATH. Install NVIDIA's driver. "
            f"{without_gpu}"
        )

    async def smi(arguments: list[str]) -> str:
        ending, output = await remote.ask(programs[0], *arguments, timeout=SMI_SECONDS)
        if ending.outcome == "timeout":
            raise TargetError(
                f"nvidia-smi did not answer in {SMI_SECONDS} s. "
                "The driver may be stuck: look at `dmesg`, or reboot."
            )
        return output

    output = await smi(nvidia.query_arguments(with_arch=True))
    if nvidia.lacks_arch_field(output):
        output = await smi(nvidia.query_arguments(with_arch=False))
    gpus = nvidia.parse_gpus(output)
    if not gpus:
        raise TargetError(
            f'nvidia-smi finds no working GPU: "{one_line(output, 200)}". Repair the driver. '
            f"{without_gpu}"
        )
    mask = remote.facts.env.get("CUDA_VISIBLE_DEVICES")
    listing = await smi(nvidia.LIST_ARGUMENTS) if mask and "MIG-" in mask else ""
    visible = nvidia.apply_mask(mask, gpus, nvidia.parse_mig_instances(listing, gpus))
    if not visible:
        raise TargetError(
            f'CUDA_VISIBLE_DEVICES="{mask}" hides every GPU. Unset it, or name one. {without_gpu}'
        )
    return visible


def _choose_gpus(gpus: list[Gpu], target: Target) -> list[Gpu]:
    """All of one model, so that the code suits each and their times compare."""
    wanted = [gpu for gpu in gpus if not target.gpu or names_gpu(target.gpu, gpu.name)]
    if not wanted:
        present = " and ".join(dict.fromkeys(gpu.name for gpu in gpus))
        raise TargetError(
            f"the config says `gpu: {target.gpu}`, but this machine has {present}. "
            "Correct `gpu`, or the host."
        )
    return [gpu for gpu in wanted if gpu.name == wanted[0].name]


async def _find_nvcc(remote: Remote, target: Target) -> str:
    if target.nvcc:
        if programs := await remote.find([target.nvcc]):
            return nvcc.newest_first(programs)[0]
        raise TargetError(
            f"`nvcc: {target.nvcc}` is not a program on this target. Correct the path."
        )
    env = remote.facts.env
    homes = [f"{env[name]}/bin/nvcc" for name in ("CUDA_HOME", "CUDA_PATH") if env.get(name)]
    if programs := await remote.find([*homes, "nvcc"]):
        return programs[0]
    _, login = await remote.ask(
        env.get("SHELL", "/bin/sh"), "-l", "-c", "env", timeout=_LOGIN_SECONDS
    )
    login_path = ":".join(re.findall(r"^PATH=(.*)", login, re.MULTILINE))
    if programs := await remote.find(["nvcc", nvcc.USUAL_PLACE], login_path):
        return programs[0]
    if programs := await remote.find([nvcc.OTHER_PLACES]):
        return nvcc.newest_first(programs)[0]
    raise TargetError(
        "nvcc is not in CUDA_HOME, on the PATH or the login PATH, or under /usr/local/cuda*. "
        "Install the CUDA toolkit, or give its path as `nvcc` on the target."
    )
