"""What an untrusted change may use: this machine, and none of its GPUs or secrets."""

import os
import re
from dataclasses import replace

from gpuci import credentials
from gpuci.config.load import Project
from gpuci.jobs.job import J
from gpuci.jobs.masking.fields import is_plain_words, is_secret_name
from gpuci.jobs.secrets import Secrets
from gpuci.results.model import UNTRUSTED, Reason

# A list of what to keep, since the change can take a name out of the config's `secrets`.
_USUAL_NAME = re.compile(
    r"""
      PATH | HOME | USER | LOGNAME | SHELL | PWD | TMPDIR | TZ | LANG | LANGUAGE | LC_[A-Z]+
    | TERM | COLORTERM | COLUMNS | LINES | (NO|FORCE)_COLOR | CI | XDG_\w+ | SSL_CERT_(FILE|DIR)
    | (REQUESTS|CURL)_CA_BUNDLE | (?i:(http|https|all|no)_proxy)
    # Compilers, libraries and Python
    | CC | CXX | (C|CXX|CPP|LD)FLAGS | (LD_)?LIBRARY_PATH | CPATH | C(PLUS)?_INCLUDE_PATH
    | PKG_CONFIG_PATH | (CMAKE|CUDA|NVCC|HIP|HIPCC|ROCM|ROCR|OMP|MKL|OPENBLAS)_\w*(
          HOME | PATH | ROOT | DIR | FILE | PREFIX | FLAGS(_APPEND)? | ARGS | VERSION | TYPE
        | GENERATOR | COMPILER | LAUNCHER | CCBIN | ARCH(S|ITECTURES|_LIST)? | PLATFORM | RUNTIME
        | DEVICES | ORDER | LOADING | SIZE | THREADS | PLACES | BIND | SCHEDULE | POLICY | LAYER
      )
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
_LOGIN = re.compile(r"(://|[^\s/]:)[^\s/]+@")
# As in -DAPI_TOKEN:STRING=x, ?token=x and --password x.
_SETTING = re.compile(r"(?:-D|(?=\w)|(--))([\w-]+)(?::[A-Z]+)?(?(1)[= ]|=)(?=([^\s&;]+))")
_ADDRESS = re.compile(r"""(?<!unix)(?<!file)://[\w.:\[\]-]*([^\s"']*)""")
_SHORTEST_TOKEN = 16
_GENERATED_DEFINITION = re.compile(rf"-D[\w:]+=[^/]*(?=[a-zA-Z]*\d)[a-zA-Z\d]{{{_SHORTEST_TOKEN}}}")


def skip_if_forbidden(job: J) -> J:
    if job.target.provider != "local" or not (job.only_builds or job.target.device == "cpu"):
        return replace(job, skip=UNTRUSTED, skip_reason=Reason.UNTRUSTED)
    if job.secrets:
        why = f"it needs the secret {job.secrets[0]}, and an untrusted change gets none"
        return replace(job, skip=why)
    return job


def may_pass(name: str, value: str, secrets: Secrets, is_written_out: bool = False) -> bool:
    """`is_written_out` is for `--env NAME=VALUE`, whose author has seen the value."""
    settings = [key for _, key, text in _SETTING.findall(value) if not _SWITCH.fullmatch(text)]
    is_credential = (
        name in secrets.names | credentials.KEPT_FROM_SUITES
        or secrets.mask(value) != value
        or (is_secret_name(name) and name != "PWD")
        or any(map(is_secret_name, settings))
        or _LOGIN.search(value)
    )
    if is_credential:
        return False
    if is_written_out or _SWITCH.fullmatch(value) or _is_path(value):
        return True
    return (
        bool(_USUAL_NAME.fullmatch(name))
        and all(map(_is_plain_route, _ADDRESS.findall(value)))
        and not any(map(_GENERATED_DEFINITION.search, value.split()))
    )


def clear_environment(project: Project) -> None:
    """Clears gpuci's own variables, so that no process that it starts can inherit them.

    Declared secrets and gpuci's credentials stay, to be masked and used. No worker gets those.
    """
    secrets = Secrets(project.config.secrets)
    for name in os.environ.keys() - secrets.names - credentials.OF_GPUCI:
        if not may_pass(name, os.environ[name], secrets):
            del os.environ[name]


def _is_path(value: str) -> bool:
    folder = os.path.dirname(value)
    return os.path.isabs(value) and os.path.exists(folder if folder.strip("/") else value)


def _is_plain_route(route: str) -> bool:
    """What follows an address's host. A query is never plain."""
    return is_plain_words(route) and all(len(each) < _SHORTEST_TOKEN for each in route.split("/"))
