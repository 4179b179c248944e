import pytest

from gpuci.devices import amd, nvidia
from gpuci.devices.gpu import apply_mask
from gpuci.devices.names import names_gpu
from support.standin import rocminfo_text

SMI = """\
0, GPU-aaaa-1, NVIDIA A100-SXM4-80GB, 535.104.05, 8.0
Unable to determine the device handle for GPU 0000:3B:00.0: Unknown Error
2, GPU-aabb-2, NVIDIA RTX PRO 6000 Blackwell, Max-Q, 535.104.05, 12.0
3, GPU-cccc-3, NVIDIA H100, 535.104.05, [N/A]
"""
LISTING = """\
GPU 0: NVIDIA A100-SXM4-80GB (UUID: GPU-aaaa-1)
  MIG 1g.10gb     Device  0: (UUID: MIG-1234-5)
GPU 2: NVIDIA RTX PRO 6000 (UUID: GPU-aabb-2)
"""


@pytest.mark.parametrize(
    ("wanted", "found", "same"),
    [
        *(
            (name, "NVIDIA GeForce RTX 4090", True)
            for name in ("4090", "RTX_4090", "rtx4090", "NVIDIA RTX 4090", "RTX 4090 24GB")
        ),
        *(
            (name, "NVIDIA H100 80GB HBM3", True)
            for name in ("H100", "h100-80gb", "H100 SXM", "H100 80 GB", "nvidia")
        ),
        *((name, "NVIDIA A100-SXM4-40GB", True) for name in ("A100", "a100_sxm", "A100-40GB")),
        ("3080ti", "NVIDIA GeForce RTX 3080 Ti", True),
        ("RTX_4070S", "NVIDIA GeForce RTX 4070 SUPER", True),
        ("4070", "RTX 4070S", False),
        ("Q_RTX_8000", "Quadro RTX 8000", True),
        ("rtx6000", "Quadro RTX 6000", True),
        ("h100_sxm5", "NVIDIA H100 80GB HBM3", True),
        ("a100_80gb_sxm4", "NVIDIA A100-SXM4-80GB", True),
        ("T4", "Tesla T4", True),
        ("RTX 6000 Ada", "NVIDIA RTX 6000 Ada Generation", True),
        ("A6000", "NVIDIA RTX A6000", True),
        ("mi300x", "AMD Instinct MI300X VF", True),
        ("MI250", "AMD Instinct MI250X/MI250", True),
        ("7900XTX", "Radeon RX 7900 XTX", True),
        ("7900 XT", "Radeon RX 7900 XTX", False),
        ("MI300A", "AMD Instinct MI300X", False),
        ("A10", "NVIDIA A100-SXM4-40GB", False),
        ("A100", "NVIDIA A10", False),
        ("A10", "NVIDIA A10G", False),
        ("L4", "NVIDIA L40S", False),
        ("H200", "NVIDIA GH200 480GB", False),
        ("3080", "NVIDIA GeForce RTX 3080 Ti", False),
        ("A100 80GB", "NVIDIA A100-SXM4-40GB", False),
        ("H100 SXM", "NVIDIA H100 PCIe", False),
    ],
)
def test_names(wanted, found, same):
    assert names_gpu(wanted, found) is same


def test_parsing_keeps_the_gpus_that_answer():
    assert [(gpu.index, gpu.name, gpu.arch) for gpu in nvidia.parse_gpus(SMI)] == [
        (0, "NVIDIA A100-SXM4-80GB", "sm_80"),
        (2, "NVIDIA RTX PRO 6000 Blackwell, Max-Q", "sm_120"),
        (3, "NVIDIA H100", None),
    ]
    (old,) = nvidia.parse_gpus("0, GPU-1, Tesla T4, 470.82.01\n")
    assert (old.name, old.driver, old.arch) == ("Tesla T4", "470.82.01", None)


@pytest.mark.parametrize(
    ("mask", "uuids"),
    [
        ("", []),
        ("3, 0", ["GPU-cccc-3", "GPU-aaaa-1"]),
        ("0,-1,2", ["GPU-aaaa-1"]),
        ("GPU-cc,GPU-aa", ["GPU-cccc-3"]),
        ("MIG-1234-5", ["MIG-1234-5"]),
    ],
)
def test_masks(mask, uuids):
    gpus = nvidia.parse_gpus(SMI)
    visible = apply_mask(mask, gpus, nvidia.parse_mig_instances(LISTING, gpus))
    assert [gpu.uuid for gpu in visible] == uuids


def test_rocminfo():
    text = rocminfo_text(("gfx942", "GPU-5e1", "AMD Instinct MI300X"), ("gfx1103", "GPU-XX", ""))
    assert [(gpu.index, gpu.uuid, gpu.name, gpu.arch) for gpu in amd.parse_gpus(text)] == [
        (0, "GPU-5e1", "AMD Instinct MI300X", "gfx942"),
        (1, "BDF-768", "gfx1103", "gfx1103"),
    ]
