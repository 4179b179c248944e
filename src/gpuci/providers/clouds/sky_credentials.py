"""Hides from jobs the credentials that SkyPilot copies to every machine.

SkyPilot sends whatever it finds: each cloud's keys, storage and Hugging Face tokens, and the SSH
key to all of the user's clusters. Only some can be withheld, so the rest are erased on the machine.
"""

import os
from pathlib import Path

from pydantic import BaseModel, TypeAdapter
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from gpuci.errors import TargetError
from gpuci.providers import ssh
from gpuci.providers.commands import run_command
from gpuci.providers.errors import NotReachable, RequestRejected

_TRUST = "GPUCI_SKYPILOT_TRUST_JOBS"
# On these clouds, autodown uses an identity that SkyPilot gives every machine. On the others it
# needs the user's key. That includes Azure, where autodown knows only the login of `az`.
_KEYLESS = ("aws", "gcp", "kubernetes", "ssh")
# The clouds that have a `remote_identity` setting, and where their files go.
_FOLDERS = {
    "aws": "~/.aws/",
    "azure": "~/.azure/",
    "gcp": "~/.config/gcloud/",
    "kubernetes": "~/.kube/",
    "nebius": "~/.nebius/",
    "oci": "~/.oci/",
    "ssh": "~/.kube/",
    "vast": "~/.config/vastai/",
}
# On the machine: the list of what was sent, SkyPilot itself, and a second copy of each file.
_MANIFEST, _WHEELS, _COPIES = "~/.sky/sky_ray.yml", "~/.sky/wheels/", "~/.sky/.runtime_files"
_SSH_FAILED = 255


class _Manifest(BaseModel):
    # By the path on the machine.
    file_mounts: dict[str, str]


def usable(clouds: set[str]) -> set[str]:
    """The clouds whose machines may run jobs."""
    if os.environ.get(_TRUST) == "1":
        return clouds
    if keyless := clouds.intersection(_KEYLESS):
        return keyless
    raise RequestRejected(
        f"on {', '.join(sorted(clouds))}, SkyPilot needs your credentials on the machine, where "
        f"jobs could read them. Use AWS, GCP or another `provider`, or accept that with {_TRUST}=1"
    )


class Credentials:
    """For one machine on `cloud`."""

    def __init__(self, cloud: str) -> None:
        self._cloud, self._shared = cloud, _shared_by_user()

    def launch_options(self) -> list[str]:
        # For the machine's own cloud, this would replace a role that the user or an admin chose.
        others = [each for each in _FOLDERS if each not in (self._cloud, *self._shared)]
        return [f"--config={each}.remote_identity=NO_UPLOAD" for each in others]

    async def erase(self, login: ssh.Ssh, timeout: float) -> None:
        if self._cloud not in _KEYLESS:  # its jobs are trusted, and autodown needs some of these
            return
        kept = [_MANIFEST, _WHEELS, *(_FOLDERS[each] for each in self._shared)]
        if self._cloud in ("kubernetes", "ssh"):  # sent only on request, and autodown needs it
            kept.append(_FOLDERS[self._cloud])
        try:
            listing = await _run(login, f"cat {_MANIFEST}", timeout)
            sent = _Manifest.model_validate(_load(listing)).file_mounts
        except (ValueError, YAMLError):
            raise _not_erased(f"{_MANIFEST} does not list them") from None
        paths = [_COPIES, *(path for path in sent if not path.startswith(tuple(kept)))]
        # A job may be root, and could read a file that was only unlinked from the disk.
        shred = 'find "$path" -type f -exec shred -fn1 {} + && rm -rf "$path"'
        words = " ".join(map(ssh.shell_word, paths))
        script = f'for path in {words}; do [ ! -e "$path" ] || {{ {shred}; }} || exit 1; done'
        await _run(login, script, timeout)


def _shared_by_user() -> list[str]:
    """The clouds whose files the user asks for. A repository's own .sky.yaml has no say."""
    path = Path(os.environ.get("SKYPILOT_GLOBAL_CONFIG") or "~/.sky/config.yaml").expanduser()
    try:
        config = TypeAdapter(dict[str, object]).validate_python(_load(path.read_text()) or {})
    except (OSError, ValueError, YAMLError):  # SkyPilot reports a config that it cannot read
        return []
    return [
        cloud
        for cloud in _FOLDERS
        if isinstance(own := config.get(cloud), dict)
        and own.get("remote_identity") == "LOCAL_CREDENTIALS"
    ]


def _load(text: str) -> object:
    yaml = YAML(typ="safe")
    yaml.allow_duplicate_keys = True  # as SkyPilot does
    return yaml.load(text)


async def _run(login: ssh.Ssh, script: str, timeout: float) -> str:
    # A login script may print something first.
    mark = "gpuci-output:"
    done = await run_command([*login.command, f"echo {mark}; {script}"], timeout)
    if done.code == _SSH_FAILED:
        raise NotReachable(f"up, and waiting for SSH ({done.message})")
    if done.code:
        raise _not_erased(done.message)
    return done.output.partition(mark)[2]


def _not_erased(why: str) -> TargetError:
    return TargetError(
        f"the credentials that SkyPilot copied to the machine could not be erased ({why}), "
        "so no job ran there"
    )
