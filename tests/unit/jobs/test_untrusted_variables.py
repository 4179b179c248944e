"""Which variables reach the jobs of a change that is not trusted."""

import pytest

from gpuci.jobs.secrets import Secrets
from gpuci.jobs.trust import may_pass

ORDINARY = [
    "PIP_INDEX_URL=https://mirror.example.invalid:8443/artifactory/api/pypi/pypi-remote/simple/",
    "PIP_EXTRA_INDEX_URL=https://a.invalid/whl/cu121 http://[::1]:3141/root/rocm6.2/+simple",
    "https_proxy=http://proxy.example.invalid:3128",
    "DOCKER_HOST=unix:///run/user/1000/podman-Xq7/podman.sock",
    "DBUS_SESSION_BUS_ADDRESS=unix:path=/run/bus,guid=0123456789abcdef0123456789abcdef",
    "PATH=/opt/python@3.12/bin:/nix/store/0123456789abcdfghijk-gcc/bin",
    "PWD=/",
    "CMAKE_ARGS=-DUSE_AUTH=ON -DCMAKE_BUILD_TYPE=RelWithDebInfo -DA=/opt/0123456789abcdef0/ar",
    "CXXFLAGS=-O2 -std=c++17 -D_GLIBCXX_USE_CXX11_ABI=0",
    "CMAKE_CUDA_ARCHITECTURES=80;90a",
    "CUDA_VISIBLE_DEVICES=GPU-01234567-89ab-cdef-0123-456789abcdef",
    "CUDA_MODULE_LOADING=LAZY",
    "MAX_JOBS=4",
]
DOUBTFUL = [
    "PIP_EXTRA_INDEX_URL=https://a.invalid/simple https://b.invalid/MADEUPtoken123456/simple/",
    "PIP_INDEX_URL=https://a.invalid/made-up-and-rather-long/simple",
    "PIP_INDEX_URL=https://a.invalid/Xq7madeUp/simple",
    "UV_INDEX_URL=https://a.invalid/simple?t=madeup",
    "CMAKE_ARGS=-DHUB=hf_MadeUp0123456789abc",
    "CUDA_LICENSE=madeup",
    "BACKEND=jax",
]
CREDENTIALS = [
    "UV_INDEX_URL=https://a.invalid/simple?token=MADEUP987654321",
    "PIP_INDEX_URL=https://madeup@a.invalid/simple",
    "https_proxy=me:madeup@proxy.invalid:3128",
    "CMAKE_ARGS=-DA=1 -DAPI_TOKEN=MADEUP2",
    "CMAKE_ARGS=-DPASS:STRING=madeup",
    "NVCC_APPEND_FLAGS=--license-key madeup",
    "CXXFLAGS=-DA=declared-value",
    "CUDA_LICENSE_PASS=MADEUP1",
    "SSH_AUTH_SOCK=/",
    "DECLARED=1",
]


@pytest.mark.parametrize("variable", ORDINARY + DOUBTFUL + CREDENTIALS)
def test_a_doubtful_variable_must_be_written_out_and_a_credential_never_passes(variable):
    name, value = variable.split("=", 1)
    secrets = Secrets(["DECLARED"], {"DECLARED": "declared-value"})
    assert may_pass(name, value, secrets) == (variable in ORDINARY)
    assert may_pass(name, value, secrets, is_written_out=True) == (variable not in CREDENTIALS)
