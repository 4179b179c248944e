"""What docker, podman and apptainer must be told: devices, mounts, and who the user is."""

from __future__ import annotations

import contextlib
import glob
import grp
import os
import re
import shlex
from pathlib import Path
from typing import NamedTuple, Sequence

from .hosts import Env, Stop
from .placement import mask_of
from .protocol import ContainerSpec
from .wire import Message

KFD_NODES = "/sys/class/kfd/kfd/topology/nodes"
WSL_DEVICE = "/dev/dxg"
_NVIDIA_FIXES = {
    "docker": "Install the NVIDIA Container Toolkit on the target",
    "podman": "Run `nvidia-ctk cdi generate` on the target, and check `nvidia-ctk cdi list`",
    "apptainer": "Check that `apptainer exec --nv` finds the driver",
}


class Devices(NamedTuple):
    flags: Sequence[str] = ()
    # The masks inside, where they differ from those outside.
    env: Env = {}  # noqa: RUF012
    # An engine may start a container that lacks its GPUs. There, `check` must print `expected`.
    check: str = ""
    expected: Sequence[str] = ()
    fix: str = ""
    # The UUIDs of NVIDIA GPUs whose mask should be of indices, which differ inside.
    to_number: Sequence[str] = ()

    def masks_inside(self, checked: str) -> Env:
        """`checked` is what the check printed. The container may see any part of the machine."""
        rows = re.findall(r"(?m)^GPU (\d+): .*\(UUID: (\S+)\)", checked)
        indices = {uuid: index for index, uuid in rows}
        has_no_gap = [int(index) for index, _ in rows] == list(range(len(rows)))
        is_sure = has_no_gap and "device handle" not in checked
        if not (self.to_number and is_sure and indices.keys() >= set(self.to_number)):
            return self.env
        mask = ",".join(indices[uuid] for uuid in self.to_number)
        return {"CUDA_VISIBLE_DEVICES": mask, "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}


def devices_for(gpus: list[Message], spec: ContainerSpec) -> Devices:
    if not gpus:
        return Devices()
    return (_amd if gpus[0]["vendor"] == "hip" else _nvidia)(gpus, spec)


def _nvidia(gpus: list[Message], spec: ContainerSpec) -> Devices:
    ids = [gpu["id"] for gpu in gpus]
    is_jetson = not ids[0].startswith(("GPU-", "MIG-"))
    # On a Jetson and under WSL, CDI has no device for a UUID, so the mask picks the GPUs.
    cdi_names = ["all"] if is_jetson or os.path.exists(WSL_DEVICE) else ids
    flags = {
        # docker reads the value as CSV, so the list needs quotes of its own.
        "docker": ["--gpus", "all" if is_jetson else f'"device={",".join(ids)}"'],
        "podman": [f"--device=nvidia.com/gpu={each}" for each in cdi_names],
        "apptainer": ["--nv"],
    }[spec.kind]
    check, fix = "nvidia-smi -L", _NVIDIA_FIXES[spec.kind]
    if is_jetson:
        return Devices(flags, mask_of(gpus), check, ["GPU 0:"], fix)
    to_number = ids if "CUDA_DEVICE_ORDER" in gpus[0]["mask"] else []
    return Devices(flags, {"CUDA_VISIBLE_DEVICES": ",".join(ids)}, check, ids, fix, to_number)


def _amd(gpus: list[Message], spec: ContainerSpec) -> Devices:
    env = mask_of(gpus)
    if "ROCR_VISIBLE_DEVICES" in os.environ:  # the other masks index into this one
        env["ROCR_VISIBLE_DEVICES"] = os.environ["ROCR_VISIBLE_DEVICES"]
    nodes = [node for node in map(_render_node, gpus) if node]
    required = ["/dev/kfd"]
    if spec.kind == "apptainer":
        flags = ["--rocm"]
    elif spec.devices_file and os.path.exists(spec.devices_file):
        flags = shlex.split(Path(spec.devices_file).read_text("utf-8-sig"))
    elif len(nodes) == len(gpus):
        flags, required = [f"--device={node}" for node in nodes], [*required, *nodes]
        env = dict.fromkeys(gpus[0]["mask"], ",".join(map(str, range(len(gpus)))))
    else:
        flags = ["--device=/dev/dri"]
    if spec.kind != "apptainer":
        flags = ["--device=/dev/kfd", *flags, *(f"--group-add={each}" for each in _groups(spec))]
    check = "\n".join(f"true <>{node} && [ -c {node} ] && echo opened {node}." for node in required)
    fix = "Check that the user is in the groups `render` and `video` on the target"
    return Devices(flags, env, check, [f"opened {node}." for node in required], fix)


def _render_node(gpu: Message) -> str | None:
    """None unless the kernel's list holds exactly one GPU that can be this one."""
    found = []
    for path in glob.glob(f"{KFD_NODES}/*/properties"):
        with contextlib.suppress(OSError, ValueError, KeyError):  # as for another cgroup's GPU
            facts = dict(line.split() for line in Path(path).read_text().splitlines())
            # Behind a hypervisor, all may have one location and differ only by PCI domain.
            ours = gpu["id"].startswith(f"GPU-{int(facts.get('unique_id', 0)):016x}")
            if int(facts["location_id"]) == gpu["location"] and int(facts["simd_count"]):
                found.append((ours, f"/dev/dri/renderD{facts['drm_render_minor']}"))
    nodes = [node for ours, node in found if ours or len(found) == 1]
    return nodes[0] if len(nodes) == 1 else None


def _groups(spec: ContainerSpec) -> list[str]:
    """By number, since an image may lack these groups or number them otherwise."""
    if spec.kind == "podman" and os.geteuid():
        return ["keep-groups"]  # in a user namespace, the host's numbers mean nothing
    numbers = []
    for name in ("render", "video"):
        with contextlib.suppress(KeyError):
            numbers.append(str(grp.getgrnam(name).gr_gid))
    return numbers


def engine_flags(spec: ContainerSpec, devices: Devices, core_dumps: bool) -> list[str]:
    flags = [*devices.flags, *(f"--volume={mount}" for mount in mounts_of(spec))]
    # The user must own the files that the container writes. If rootless, root inside is the user.
    if spec.rootless or not os.geteuid():
        flags.append("--user=0:0")
    else:
        flags += [f"--user={os.geteuid()}:{os.getegid()}", "--env=HOME=/tmp", "--env=USER=gpuci"]
    if spec.kind == "podman":
        flags.append("--security-opt=label=disable")  # or SELinux would block the mounts
    if spec.shm_size:
        flags.append(f"--shm-size={spec.shm_size}")
    return [*flags, *([] if core_dumps else ["--ulimit=core=0:0"]), *spec.options]


def apptainer_flags(spec: ContainerSpec, devices: Devices) -> list[str]:
    mounts = [f"--bind={mount}" for mount in mounts_of(spec)]
    return ["--cleanenv", "--no-eval", *devices.flags, *mounts, *spec.options]


def mounts_of(spec: ContainerSpec) -> list[str]:
    for folder in spec.shared:
        if ":" in folder:
            raise Stop("not_started", f"{folder} cannot be mounted, since it has a colon in it")
    mounts = [f"{folder}:{folder}" for folder in spec.shared]
    for mount in spec.mounts:
        source, *rest = mount.split(":")
        source = os.path.normpath(os.path.join(spec.root, os.path.expanduser(source)))
        if not os.path.exists(source):  # docker would create it, and as root
            raise Stop("not_started", f"`mounts` names {source}, which the target does not have")
        has_destination = rest and rest[0].startswith("/")
        mounts.append(":".join([source, *([] if has_destination else [source]), *rest]))
    return mounts
