"""Stands in for the vendors' tools. The GPUs are files of JSON in a folder."""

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
        gpus = [gpu for gpu in gpus if value_of("-i") in (gpu["uuid"], str(gpu["index"]))]
    for gpu in (gpu for gpu in gpus if "no handle" in gpu):
        print(f"Unable to determine the device handle for {gpu['no handle']}", file=sys.stderr)
        if (folder / "old-driver").exists():
            sys.exit(15)
    gpus = [gpu for gpu in gpus if "no handle" not in gpu]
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


def amd_smi(gpus):
    """As ROCm 6.4's, or as the version that the file `rocm` gives."""
    gpus = gpus[::-1]
    version = float((folder / "rocm").read_text()) if (folder / "rocm").exists() else 6.4
    if words[0] != "set":
        rows = [{"gpu": n} | amd_smi_sections(gpu, version) for n, gpu in enumerate(gpus)]
        print(json.dumps({"gpu_data": rows} if version >= 7 else rows, indent=4))
        return
    gpu = gpus[int(value_of("--gpu"))]
    if "--power-cap" not in words:
        change(gpu, locked=None if "--perf-level" in words else value_of("--perf-determinism"))
        return
    values = words[words.index("--power-cap") + 1 :]
    form = ["W" if value.isdigit() else value for value in values]
    if form != (["W"] if version < 7.2 else ["ppt0", "W"] if version == 7.2 else ["W", "ppt0"]):
        sys.exit(f"Value '{values[0]}' is not of valid type or format.")
    if (watts := int(values[form.index("W")])) > 750:
        print("GPU: 0\n    POWERCAP: Power cap must be between 1W and 750W")
    else:
        change(gpu, **{"power.limit": f"{watts:.2f}"})


def amd_smi_sections(gpu, version):
    watts = {"value": int(float(gpu["power.limit"])), "unit": "W"}
    limit = {"ppt0": {"socket_power_limit": watts}} if version >= 7.2 else {"socket_power": watts}
    sections = {
        "asic": {"asic_serial": "0x" + gpu["uuid"].removeprefix("GPU-").upper()},
        "bus": {"bdf": "N/A"},
        "limit": limit,
        "perf_level": "AMDSMI_DEV_PERF_LEVEL_AUTO",
        "mem_usage": {
            f"{kind}_vram": {"value": gpu[f"memory.{kind}"], "unit": "MB"}
            for kind in ("total", "used")
        },
    }
    return {name: each for name, each in sections.items() if f"--{name}".replace("_", "-") in words}


def rocminfo(gpus):
    sys.path.append(str(Path(__file__).parents[1]))
    from support.standin import rocminfo_text

    print(rocminfo_text(*(("gfx942", gpu["uuid"], "AMD Instinct MI300X") for gpu in gpus)))


TOOLS = {"nvidia-smi": nvidia_smi, "rocm-smi": rocm_smi, "amd-smi": amd_smi, "rocminfo": rocminfo}
TOOLS[tool](gpus)
