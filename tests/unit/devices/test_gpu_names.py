"""A name that rents a machine must also be accepted on that machine."""

import pytest

from gpuci.devices import nvidia
from gpuci.devices.names import names_gpu, names_offer
from gpuci.providers.clouds.vastai import names_for

PRO = "NVIDIA RTX PRO 6000 Blackwell"
# Each provider's name, and the driver's.
VAST = {
    "RTX PRO 6000 WS": f"{PRO} Workstation Edition",
    "RTX PRO 6000 S": f"{PRO} Server Edition",
    "RTX PRO 6000 Max-Q": f"{PRO} Max-Q Workstation Edition",
    "RTX PRO 4000": "NVIDIA RTX PRO 4000 Blackwell",
    "RTX PRO 4000 Mobile": "NVIDIA RTX PRO 4000 Blackwell Generation Laptop GPU",
    "A10": "NVIDIA A10",
    "A10g": "NVIDIA A10G",
    "A100 PCIE": "NVIDIA A100 80GB PCIe",
    "A100 SXM4": "NVIDIA A100-SXM4-80GB",
    "GH200 SXM": "NVIDIA GH200 480GB",
    "H100 SXM": "NVIDIA H100 80GB HBM3",
    "H200 NVL": "NVIDIA H200 NVL",
    "L40S": "NVIDIA L40S",
    "GTX 1660 S": "NVIDIA GeForce GTX 1660 SUPER",
    "RTX 3060 laptop": "NVIDIA GeForce RTX 3060 Laptop GPU",
    "RTX 4070S Ti": "NVIDIA GeForce RTX 4070 Ti SUPER",
    "RTX 4090D": "NVIDIA GeForce RTX 4090 D",
    "RTX 5880Ada": "NVIDIA RTX 5880 Ada Generation",
    "Q RTX 8000": "Quadro RTX 8000",
    "Quadro P4000": "Quadro P4000",
    "Tesla T4": "Tesla T4",
    "InstinctMI210": "AMD Instinct MI210",
    "RX 7900 GRE": "AMD Radeon RX 7900 GRE",
}
OTHERS = {
    "H100-MEGA": "NVIDIA H100 80GB HBM3",
    "H100-NVLINK": "NVIDIA H100 PCIe",
    "A100-80GB-SXM": "NVIDIA A100-SXM4-80GB",
    "RTXPRO6000": f"{PRO} Server Edition",
    "RTX PRO 6000 WK": f"{PRO} Workstation Edition",
    "RTX PRO 6000 MaxQ": f"{PRO} Max-Q Workstation Edition",
    "PRO 6000 MIG 24GB": f"{PRO} Server Edition",
    "GH200 96GB": "NVIDIA GH200 480GB",
    "AMD Instinct MI300X OAM": "AMD Instinct MI300X",
    "nvidia_a100_3g.40gb": "NVIDIA A100-SXM4-80GB",
}


@pytest.mark.parametrize(("sold_as", "driver"), (VAST | OTHERS).items())
def test_a_providers_name_is_accepted_on_its_machine(sold_as, driver):
    assert names_offer(sold_as, sold_as)
    assert names_gpu(sold_as, driver)


@pytest.mark.parametrize(("sold_as", "driver"), VAST.items())
def test_vast_is_searched_for_its_own_spelling(sold_as, driver):
    for wanted in (sold_as.lower(), sold_as.upper(), driver):
        assert sold_as in names_for(wanted)


def test_no_name_of_vasts_is_taken_for_another_card():
    for sold_as, driver in VAST.items():
        assert [each for each in VAST.values() if names_gpu(sold_as, each)] == [driver]


@pytest.mark.parametrize(
    "part",
    [
        "nvidia_a100_3g.40gb",
        "a100_1g.5gb",
        "a100_3g",
        "a100-mig",
        "a100_2g20gb",
        "A100 MIG 7g.80gb",
    ],
)
def test_a_slice_is_not_the_card(part):
    for wanted in ("A100", "A100 40GB", "nvidia", ""):
        assert not names_offer(wanted, part)
        assert not names_gpu(wanted, part)
    assert names_offer("A100 MIG", part)
    assert not names_offer(part, "a100")


def test_a_slice_is_not_another_slice():
    assert names_gpu("3g.40gb", "NVIDIA A100-SXM4-80GB MIG 3g.40gb")
    assert not names_gpu("3g.40gb", "NVIDIA A100-SXM4-80GB MIG 4g.40gb")
    assert not names_offer("A100 1g.10gb", "a100_1g.20gb")


def test_a_slice_is_known_on_the_machine_too():
    identity = "0, GPU-1, NVIDIA A100-SXM4-80GB, 580.65, 8.0"
    health = "0, 00000000:3B:00.0, 0, P0, 30, [N/A], 60, Enabled"
    tree = "GPU 0: NVIDIA A100-SXM4-80GB (UUID: GPU-1)\n  MIG 3g.40gb     Device  0: (UUID: MIG-2)"
    (card,) = nvidia.parse_listing(identity, health).gpus
    (part,) = nvidia.parse_mig_instances(tree, [card])
    assert part.name == "NVIDIA A100-SXM4-80GB MIG 3g.40gb"
    for gpu in (card, part):
        assert (names_gpu("A100", gpu.name), names_gpu("A100 3g.40gb", gpu.name)) == (False, True)
