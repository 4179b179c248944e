"""What an untrusted change may use: this machine, and none of its GPUs or secrets."""

from dataclasses import replace

from gpuci.jobs.job import J
from gpuci.results.model import UNTRUSTED, Reason


def skip_if_forbidden(job: J) -> J:
    if job.target.provider != "local" or not (job.only_builds or job.target.device == "cpu"):
        return replace(job, skip=UNTRUSTED, skip_reason=Reason.UNTRUSTED)
    if job.secrets:
        why = f"it needs the secret {job.secrets[0]}, and an untrusted change gets none"
        return replace(job, skip=why)
    return job
