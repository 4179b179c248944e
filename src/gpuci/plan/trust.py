"""What a change that is not trusted may use: this machine, and none of its GPUs or secrets."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from gpuci.plan.jobs import Job, RunJob
from gpuci.plan.suites import SuiteJob
from gpuci.results.model import UNTRUSTED

# A list of what to keep, since the change can take a name out of the config's `secrets`.
_ORDINARY = re.compile(
    r"""
      PATH | HOME | USER | LOGNAME | SHELL | PWD | TMPDIR | TZ | LANG | LANGUAGE | LC_[A-Z]+
    | TERM | COLORTERM | COLUMNS | LINES | (NO|FORCE)_COLOR | CI | XDG_\w+ | SSL_CERT_(FILE|DIR)
    | (REQUESTS|CURL)_CA_BUNDLE | (?i:(http|https|all|no)_proxy)
    # Compilers, libraries and Python
    | CC | CXX | (C|CXX|CPP|LD)FLAGS | (LD_)?LIBRARY_PATH | CPATH | C(PLUS)?_INCLUDE_PATH
    | PKG_CONFIG_PATH | CMAKE_\w+ | (CUDA|NVCC|HIP|HIPCC|ROCM|ROCR|OMP|MKL|OPENBLAS)_\w+
    | CUDACXX | CUDAHOSTCXX | CUDAARCHS | TORCH_CUDA_ARCH_LIST | JAVA_HOME
    | PYTHON[A-Z]+ | VIRTUAL_ENV | PYENV_(ROOT|VERSION) | CONDA_(PREFIX|EXE|DEFAULT_ENV)
    | (PIP|UV)_(CACHE_DIR|INDEX_URL|EXTRA_INDEX_URL|DEFAULT_INDEX|PYTHON)
    # Container engines
    | DOCKER_(HOST|CONTEXT|CONFIG|CERT_PATH|TLS_VERIFY) | CONTAINER_HOST | CONTAINERS_\w*CONF
    | DBUS_SESSION_BUS_ADDRESS | APPTAINER_(CACHEDIR|TMPDIR)
    # gpuci and the runner
    | GPUCI_(\w+_DIR|BRANCH|CPU_DEVICES) | RUNNER_(OS|ARCH|TEMP|TOOL_CACHE|TRACKING_ID)
    | GITHUB_(ACTIONS|WORKSPACE|REPOSITORY|SERVER_URL|SHA|REF|REF_NAME|(BASE|HEAD)_REF|ACTOR|JOB)
    | GITHUB_(EVENT_(NAME|PATH)|RUN_(ID|NUMBER|ATTEMPT)|WORKFLOW|STEP_SUMMARY|OUTPUT|ENV|PATH)
    """,
    re.VERBOSE,
)
_SWITCH = re.compile(r"\d{1,3}|true|false|on|off|yes|no", re.I)
_SECRET_NAME = re.compile(r"(TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIAL|(_|API)KEY)S?(_|$)", re.I)
_LOGIN_IN_ADDRESS = re.compile(r"://[^/\s]+@")


def skip_forbidden(jobs: Sequence[Job]) -> list[Job]:
    return [replace(job, skip=why) if (why := _why_forbidden(job)) else job for job in jobs]


def is_ordinary(name: str, value: str) -> bool:
    return bool(_ORDINARY.fullmatch(name) or _SWITCH.fullmatch(value))


def is_harmless(name: str, value: str) -> bool:
    return not (_SECRET_NAME.search(name) or _LOGIN_IN_ADDRESS.search(value))


def allow_references(jobs: Sequence[RunJob], folder: Path, is_trusted: bool) -> list[RunJob]:
    """A reference runs outside any container, so it must not be a way out of one."""
    return [
        job if job.container and not is_trusted else replace(job, reference_folder=folder)
        for job in jobs
    ]


def _why_forbidden(job: Job) -> str | None:
    only_builds = not isinstance(job, RunJob | SuiteJob)
    if job.target.provider != "local" or not (only_builds or job.target.device == "cpu"):
        return UNTRUSTED
    if isinstance(job, SuiteJob) and job.suite.secrets:
        return f"it needs the secret {job.suite.secrets[0]}, and an untrusted change gets none"
    return None
