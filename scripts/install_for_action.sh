#!/bin/sh
# Installs this checkout of gpuci, with the versions in uv.lock, into the environment at $1.
# uv brings a Python of its own if the runner's is too old.
set -eu
cd "$(dirname "$0")/.."

if ! uv=$(command -v uv); then
  if ! command -v python3 >/dev/null; then
    echo "::error title=gpuci::The runner has neither python3 nor uv. Install one of them first."
    exit 1
  fi
  uv=$1-tools/uv
  [ -x "$uv" ] || python3 -I scripts/fetch_uv.py "$uv"
fi

# NVIDIA's compiler is a large download, so only a runner that needs one and has none gets it.
extra=
if ! command -v nvcc >/dev/null && [ ! -e "${CUDA_HOME:-/usr/local/cuda}/bin/nvcc" ]; then
  case ${GPUCI_COMMAND:-test} in
  [Bb]uild | BUILD) extra=--extra=cuda ;;
  [Tt]est | TEST) ! command -v nvidia-smi >/dev/null || extra=--extra=cuda ;;
  esac
fi
# The libraries are ten times as large, so only a project that includes one gets them.
libraries='^[[:space:]]*#[[:space:]]*include[[:space:]]*[<"](cublas|cufft|curand|cusolver|cusparse|nvrtc|ATen/cuda/)'
if [ "$extra" ] && git -C "${GITHUB_WORKSPACE:-}" grep -qIE --recurse-submodules "$libraries" 2>/dev/null; then
  extra=--extra=cuda-libraries
fi

# These are meant for the workflow's own project, or for gpuci.
unset VIRTUAL_ENV UV_LOCKED UV_PROJECT GPUCI_TOKEN
# A job imports little of what is installed, so compiling all of it would be most of the wait.
UV_PROJECT_ENVIRONMENT=$1 exec "$uv" sync --quiet --frozen --inexact --no-dev --no-editable \
  --no-compile-bytecode --python '>=3.11' --reinstall-package gpuci-runner $extra
