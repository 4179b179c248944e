"""The variables that hold gpuci's own keys, which no job may see."""

from gpuci.provider_specs import PROVIDERS

# These variables name files that apply to every SSH target.
KEY_FILE = "GPUCI_SSH_KEY_FILE"
KNOWN_HOSTS_FILE = "GPUCI_KNOWN_HOSTS_FILE"

OF_GPUCI = frozenset(
    {
        *(name for spec in PROVIDERS.values() for name in spec.credentials),
        *("GITHUB_TOKEN", "GH_TOKEN", "ACTIONS_RUNTIME_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_TOKEN"),
        *(KEY_FILE, "GPUCI_SSH_KEY", "SSH_PRIVATE_KEY"),
        # As act passes the Action's inputs.
        *("INPUT_SSH_KEY", "INPUT_SSH-KEY", "INPUT_TOKEN", "INPUT_BREV-TOKEN"),
    }
)
# ssh itself needs the agent, so its variable is removed only on the target.
KEPT_FROM_SUITES = OF_GPUCI | {"SSH_AUTH_SOCK"}


def check_not_ours(name: str) -> str:
    if name.upper() in KEPT_FROM_SUITES:
        raise ValueError(
            f"{name} is one of gpuci's own credentials, which jobs never get. "
            "Give the job a token of its own, under another name."
        )
    return name
