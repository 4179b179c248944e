"""Which of Slurm's reasons for a pending job will never go away."""

import re

_ASK_FOR_LESS = "Lower `time_limit` or what else it asks for, or choose another `partition`"
# Without accounting, InvalidAccount can pass.
_PERMANENT = {
    r"PartitionTimeLimit|\w+MaxWallDuration\w+": "Lower `time_limit`",
    r"PartitionConfig|BadConstraints|\w*Max\w+Per(Job|Node)\w*": _ASK_FOR_LESS,
    r"MaxMemPerLimit": "Ask for less memory in `flags`, or choose another `partition`",
    r"QOSMin\w+": "Its QOS has a minimum. Ask for more, with `gpu_count` or `flags`",
    r"InvalidQOS|AccountNotAllowed|QOSNotAllowed": "Check `account` and `flags`",
    r"DependencyNeverSatisfied|ReservationDeleted": "Check `flags`",
}
# Slurm also gives this reason for nodes that are down, so the partition's limits must decide.
NODE_LIMIT = "PartitionNodeLimit"


def fix_for(reason: str, job_sizes: str = "") -> str | None:
    """None if waiting may help. `job_sizes` is the partition's range of nodes: 2-infinite."""
    if reason == NODE_LIMIT and not _allows_one_node(job_sizes):
        return "The partition takes no job of one node. Choose another `partition`"
    return next((fix for each, fix in _PERMANENT.items() if re.fullmatch(each, reason)), None)


def _allows_one_node(job_sizes: str) -> bool:
    found = re.search(r"(?m)^(\d+)(?:-(\w+))?$", job_sizes)
    return not found or (int(found[1]) <= 1 and (found[2] or found[1]) != "0")
