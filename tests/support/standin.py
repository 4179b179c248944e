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
