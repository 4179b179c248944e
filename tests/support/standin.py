"""Stand-ins for the two things that need a GPU: nvidia-smi and the CUDA runtime."""

import subprocess
from pathlib import Path

H100 = "0, GPU-11111111-aaaa, NVIDIA H100 80GB HBM3, 580.95.05, 9.0"


def build_runtime(nvcc, folder):
    output = folder / "standin_cudart.o"
    source = Path(__file__).with_name("standin_cudart.cpp")
    subprocess.run([nvcc, "-c", source, "-o", output], check=True)
    return output


def fake_smi(project, *rows):
    lines = "\n".join(rows)
    project.script("nvidia-smi", f"cat <<'END'\n{lines}\nEND")


class StandInGpu:
    def __init__(self, project, nvcc, runtime):
        self.project = project
        self.flags = ["-O3", "-cudart none", str(runtime)]
        self.trace = project.base / "trace"
        project.env |= {"CUDA_HOME": str(nvcc.parent.parent), "STANDIN_TRACE": str(self.trace)}
        fake_smi(project, H100)
        self.configure()

    def configure(self, **config):
        self.project.write({"gpuci.yml": {"nvcc_flags": self.flags, **config}})

    def calls(self):
        return self.trace.read_text().splitlines()


def as_hip_runtime(runtime):
    """The two runtimes agree on all that the stand-in has, but for the names."""
    symbols = subprocess.check_output(["nm", "-j", "--defined-only", runtime], text=True).split()
    other = {"cudaHostAlloc": "hipHostMalloc", "cudaFreeHost": "hipHostFree"}
    renames = [
        f"--redefine-sym={name}={other.get(name) or name.replace('cuda', 'hip')}"
        for name in symbols
        if name.lstrip("_").startswith("cuda")
    ]
    output = runtime.with_name("standin_hip.o")
    subprocess.run(["objcopy", *renames, runtime, output], check=True)
    return output


def rocminfo_text(*gpus):
    """Laid out as rocminfo.cc prints it. Each GPU is its architecture, UUID, name and BDFID."""

    def agent(number, kind, name, uuid, marketing_name, location=None):
        fields = {"Name": name, "Uuid": uuid, "Marketing Name": marketing_name}
        fields |= {"Device Type": kind, "BDFID": location or 256 * number, "ISA Info": ""}
        lines = [f"  {key + ':':25}{value:<35}" for key, value in fields.items()]
        isa = f"    ISA 1\n      {'Name:':25}amdgcn-amd-amdhsa--{name}:sramecc+:xnack-"
        return "\n".join(["*******", f"{f'Agent {number}':25}", "*******", *lines, isa])

    agents = [("CPU", "AMD EPYC 9654", "CPU-XX", "AMD EPYC 9654"), *(("GPU", *gpu) for gpu in gpus)]
    head = "\x1b[37mROCk module version 6.10.5 is loaded\x1b[0m\n==========\nHSA Agents\n=========="
    return "\n".join([head, *(agent(n, *each) for n, each in enumerate(agents, 1)), "*** Done ***"])


def fake_rocminfo(project, *gpus):
    project.script("rocminfo", f"cat <<'END'\n{rocminfo_text(*gpus)}\nEND")
