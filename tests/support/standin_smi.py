"""Stands in for nvidia-smi, rocm-smi and rocminfo. The GPUs are files of JSON in a folder."""

import json
import sys
import time
from pathlib import Path

folder, tool, *words = sys.argv[1:]
folder = Path(folder)
gpus = [json.loads(path.read_text()) for path in sorted(folder.glob("gpu-*"))]
if (folder / "hang").exists():
    time.sleep(600)


def value_of(flag):
    return words[words.index(flag) + 1]


def change(gpu, **settings):
    if (folder / "needs-root").exists() and "--as-root" not in words:
        print("Failed to set it: Insufficient Permissions")
        sys.exit(4)
    partial = folder / f"new-{gpu['index']}"
    partial.write_text(json.dumps(gpu | settings))
    partial.replace(folder / f"gpu-{gpu['index']}")


def nvidia_smi(gpus):
    if "-i" in words:
        gpus = [gpu for gpu in gpus if gpu["uuid"] == value_of("-i")]
    if not gpus:
        print("No devices were found")
        sys.exit(6)
    if words[:1] == ["-L"]:
        for gpu in gpus:
            print(f"GPU {gpu['index']}: {gpu['name']} (UUID: {gpu['uuid']})")
            for number, uuid in enumerate(gpu.get("mig", ())):
                print(f"  MIG 1g.10gb     Device  {number}: (UUID: {uuid})")
    elif "-pm" in words:
        change(gpus[0], persistence_mode=["Disabled", "Enabled"][int(value_of("-pm"))])
    elif "-lgc" in words or "-rgc" in words:
        change(gpus[0], locked=value_of("-lgc") if "-lgc" in words else None)
    elif "-pl" in words:
        change(gpus[0], **{"power.limit": f"{float(value_of('-pl')):.2f}"})
    elif words:
        for gpu in gpus:
            print(*(gpu[field] for field in words[0].partition("=")[2].split(",")), sep=", ")
    else:
        print("NVIDIA-SMI 580.95.05", *(gpu["uuid"] for gpu in gpus), sep="\n")


def rocm_smi(gpus):
    gpus = gpus[::-1]  # its order is not rocminfo's
    if "--setpoweroverdrive" in words:
        watts = f"{float(value_of('--setpoweroverdrive')):.2f}"
        change(gpus[int(value_of("-d"))], **{"power.limit": watts})
    elif "--setperfdeterminism" in words:
        change(gpus[int(value_of("-d"))], locked=value_of("--setperfdeterminism"))
    elif "--resetperfdeterminism" in words:
        change(gpus[int(value_of("-d"))], locked=None)
    elif "--json" in words:
        cards = {
            f"card{number}": {
                "Unique ID": "0x" + gpu["uuid"].removeprefix("GPU-").lstrip("0"),
                "Performance Level": "auto",
                "Max Graphics Package Power (W)": gpu["power.limit"],
                "VRAM Total Memory (B)": str(gpu["memory.total"] << 20),
                "VRAM Total Used Memory (B)": str(gpu["memory.used"] << 20),
            }
            for number, gpu in enumerate(gpus)
        }
        print(json.dumps(cards))


def rocminfo(gpus):
    sys.path.append(str(Path(__file__).parents[1]))
    from support.standin import rocminfo_text

    print(rocminfo_text(*(("gfx942", gpu["uuid"], "AMD Instinct MI300X") for gpu in gpus)))


{"nvidia-smi": nvidia_smi, "rocm-smi": rocm_smi, "rocminfo": rocminfo}[tool](gpus)
