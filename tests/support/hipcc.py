"""A hipcc made of Debian's clang and its HIP 5.2 packages. It compiles and links for real."""

import shutil
import subprocess
from pathlib import Path

from support.components import missing, require

# Debian's device libraries are older than these GPUs, and lack only the files that number them.
NEWER = {"942": 9402, "950": 9500, "1100": 11000, "1201": 12001, "1250": 12500}
IR_TO_BITCODE = "-x ir --target=amdgcn-amd-amdhsa -nogpulib -w -c -emit-llvm"
# What clang defined, and the old headers expect, before version 22.
SHIM = """
#if defined(__HIP_DEVICE_COMPILE__) && !defined(__GFX9__)
#define __AMDGCN_WAVEFRONT_SIZE 32
#else
#define __AMDGCN_WAVEFRONT_SIZE 64
#endif
#define __llvm_amdgcn_rcp_f16 __builtin_amdgcn_rcph
#define __llvm_amdgcn_rcp_2f16(x) (1 / (x))
"""
# What ROCm's hipcc does to a command line, which gpuci's must survive.
AS_ROCM_DOES = """#!/bin/sh
links=1 named= previous=
for word; do
  shift
  case $word in
    -x) named=1;;
    -c | -E | -S | --version) links=;;
    *.hip | *.cu | *.cuh | *.cpp) [ "$named" ] || [ "$previous" = -o ] || set -- "$@" -x hip;;
  esac
  set -- "$@" "$word"
  previous=$word
done
[ -z "$links" ] || set -- "$@" --hip-link
"""


def make_hipcc(folder):
    clang, llvm_link = require("clang++-22"), require("llvm-link-22")
    installed = next(Path("/usr/lib").glob("*/amdgcn/bitcode"), None)
    if not installed or not Path("/usr/include/hip").exists():
        missing("rocm-device-libs or libamdhip64-dev")
    bitcode = shutil.copytree(installed, folder / "bitcode")
    constants = {f"isa_version_{name}": ("ISA_version", value) for name, value in NEWER.items()}
    for file, (name, value) in (constants | {"abi_version_600": ("ABI_version", 600)}).items():
        subprocess.run(
            [clang, *IR_TO_BITCODE.split(), "-", "-o", bitcode / f"oclc_{file}.bc"],
            input=f"@__oclc_{name} = linkonce_odr hidden addrspace(4) constant i32 {value}",
            text=True,
            check=True,
        )
    # clang no longer links hip.bc by itself.
    hip, ockl = installed / "hip.bc", installed / "ockl.bc"
    overrides = ["--override", ockl, "--override", hip]
    subprocess.run([llvm_link, hip, *overrides, "-o", bitcode / "ockl.bc"], check=True)
    (folder / "shim.h").write_text(SHIM)
    hipcc = folder / "bin/hipcc"
    hipcc.parent.mkdir()
    options = f"--rocm-path=/usr --rocm-device-lib-path={bitcode} -include {folder}/shim.h"
    hipcc.write_text(f'{AS_ROCM_DOES}exec {clang} {options} "$@"\n')
    hipcc.chmod(0o755)
    return hipcc
