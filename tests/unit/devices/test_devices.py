import json

import pytest

from gpuci.devices import amd, nvidia
from gpuci.devices.gpu import apply_mask
from gpuci.devices.names import names_gpu
from gpuci.devices.tools import AmdSmi, RocmSmi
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
    assert [(gpu.index, gpu.name, gpu.arch) for gpu in nvidia.parse_listing(SMI, "").gpus] == [
        (0, "NVIDIA A100-SXM4-80GB", "sm_80"),
        (2, "NVIDIA RTX PRO 6000 Blackwell, Max-Q", "sm_120"),
        (3, "NVIDIA H100", None),
    ]
    (old,) = nvidia.parse_listing("0, GPU-1, Tesla T4, 470.82.01\n", "").gpus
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
    gpus = nvidia.parse_listing(SMI, "").gpus
    visible = apply_mask(mask, gpus, nvidia.parse_mig_instances(LISTING, gpus))
    assert [gpu.uuid for gpu in visible] == uuids


def test_rocminfo():
    text = rocminfo_text(("gfx942", "GPU-5e1", "AMD Instinct MI300X"), ("gfx1103", "GPU-XX", ""))
    assert [(gpu.index, gpu.uuid, gpu.name, gpu.arch) for gpu in amd.parse_gpus(text)] == [
        (0, "GPU-5e1", "AMD Instinct MI300X", "gfx942"),
        (1, "BDF-768", "gfx1103", "gfx1103"),
    ]


def rows(*indices):
    return "".join(f"{n}, GPU-{n}, NVIDIA H100, 580.95.05, 9.0\n" for n in indices)


NO_HANDLE = "Unable to determine the device handle for "


@pytest.mark.parametrize(
    ("line", "label", "why"),
    [
        (NO_HANDLE + "GPU1: 0000:B1:00.0: Unknown Error", "1", "Unknown Error"),
        (NO_HANDLE + "GPU1: Unknown Error", "1", "Unknown Error"),
        (NO_HANDLE + "GPU0000:4F:00.0: Unknown Error", "0000:4F:00.0", "Unknown Error"),
        (NO_HANDLE + "gpu 0000:08:00.0: GPU is lost.  Reboot it", "0000:08:00.0", "GPU is lost"),
        ("1, [GPU is lost], [GPU is lost], 580.95.05, [GPU is lost]", "1", "GPU is lost"),
        ("1, GPU-1, NVIDIA H100, 580.95.05, [GPU requires reset]", "1", "GPU requires reset"),
        ("1, GPU-1, ERR!, 580.95.05, 9.0", "1", "ERR!"),
        ("[Unknown Error], [Unknown Error], [Unknown Error], 580.95.05", "1", "Unknown Error"),
        ("", "1", "nvidia-smi leaves it out"),
    ],
)
def test_each_way_that_the_list_shows_a_lost_card(line, label, why):
    listing = nvidia.parse_listing(f"{rows(0)}{line}\n{rows(2)}", "")
    assert [(card.label, card.why) for card in listing.lost] == [(label, why)]
    assert [gpu.mask for gpu in listing.gpus] == [
        {"CUDA_VISIBLE_DEVICES": uuid} for uuid in ("GPU-0", "GPU-2")
    ]


@pytest.mark.parametrize(
    ("readings", "is_lost"),
    [
        ("0, P0, 31, 30, 70.1, Disabled", False),
        ("0, P0, 31, [Unknown Error], 70.1, [N/A]", False),
        ("[N/A], [N/A], [N/A], [Not Supported], [N/A]", False),
        ("[Insufficient Permissions], P0, 31, [N/A], 70.1, Enabled", False),
        ("0, P0, [GPU requires reset], [N/A], [N/A], Disabled", True),
        ("0, P0, 38, [Unknown Error], [Unknown Error], Disabled", True),
        ("ERR!, P0, 38, 30, 70.1, Disabled", True),
    ],
)
def test_a_card_that_keeps_its_row_is_judged_by_its_readings(readings, is_lost):
    listing = nvidia.parse_listing(rows(0), f"0, 00000000:01:00.0, {readings}")
    assert (len(listing.gpus), len(listing.lost)) == (not is_lost, is_lost)


@pytest.mark.parametrize("uuid", ["54d0709b-558d-5a59-9c65-0c5fc14a21a4", "[N/A]"])
def test_a_jetson_is_always_named_by_its_index(uuid):
    (gpu,) = nvidia.parse_listing(f"0, {uuid}, Orin (nvgpu), 540.4.0, 8.7", "", False).gpus
    assert (gpu.name, gpu.arch, gpu.mask["CUDA_VISIBLE_DEVICES"]) == ("Orin (nvgpu)", "sm_87", "0")


def partitions(*locations):
    card = ("gfx942", "GPU-00000000000000ab", "AMD Instinct MI300X")
    return amd.parse_gpus(rocminfo_text(*((*card, location) for location in locations)))


def test_partitions_that_share_a_uuid_stay_apart_under_any_mask():
    names = [gpu.uuid for gpu in partitions(0x500, 0x501, 0x502)]
    assert len(set(names)) == 3
    assert [gpu.uuid for gpu in partitions(0x502)] == names[2:]
    assert len({gpu.uuid for gpu in partitions(0x500, 0x500)}) == 2


@pytest.mark.parametrize("serials", [("0xAB", "0xAB"), ("N/A", "0xAB")])
def test_each_partition_has_its_own_memory(serials):
    cards = list(zip(serials, ("0000:05:00.1", "0000:05:00.0"), (90, 10), strict=True))
    old = {
        f"card{n}": {
            "Unique ID": serial,
            "PCI Bus": address,
            "VRAM Total Memory (B)": "100",
            "VRAM Total Used Memory (B)": str(used),
        }
        for n, (serial, address, used) in enumerate(cards)
    }
    new = [
        {
            "gpu": n,
            "asic": {"asic_serial": serial},
            "bus": {"bdf": address},
            "mem_usage": {"total_vram": {"value": 100}, "used_vram": {"value": used}},
        }
        for n, (serial, address, used) in enumerate(cards)
    ]
    for tool, answer in ((RocmSmi(), old), (AmdSmi(), new)):
        states = tool.parse([f"[warning]\n{json.dumps(answer)}"], partitions(0x500, 0x501))
        assert [state.used_percent for state in states.values()] == [10, 90]


@pytest.mark.parametrize(
    "answer", ["", "{", "[1, null]", '{"gpu_data": 3}', '[{"gpu": 0, "bus": "N/A"}]', "[" * 5000]
)
def test_an_answer_that_makes_no_sense_tells_no_state(answer):
    for tool in (RocmSmi(), AmdSmi()):
        assert tool.parse([answer], partitions(0x500)) == {}
