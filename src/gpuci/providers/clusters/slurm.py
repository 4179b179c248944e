"""A Slurm job that only holds its allocation. The worker is a step in it."""

import math
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gpuci.config.clusters import SlurmTarget
from gpuci.devices.names import names_offer
from gpuci.errors import MachineLost, TargetError
from gpuci.providers import ssh
from gpuci.providers.clusters import slurm_reasons
from gpuci.providers.commands import CommandResult
from gpuci.providers.errors import OutcomeUnknown, RequestRejected
from gpuci.providers.leases.ledger import Resource
from gpuci.providers.leases.provider import Lease, Provider, State
from gpuci.providers.shell import Shell, bash, on_cluster
from gpuci.providers.transport import Transport
from gpuci.util.waiting import polls

# If gpuci runs inside a Slurm job, that job's variables would affect the new one.
_FORGET_OUTER_JOB = """
for name in ${!SLURM_@} ${!SRUN_@}; do
  case $name in SLURM_CONF|SLURM_CONF_SERVER|SLURM_JWT) ;; *) unset "$name" ;; esac
done
unset CUDA_VISIBLE_DEVICES HIP_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES GPU_DEVICE_ORDINAL
unset ${!SQUEUE_@} ${!SINFO_@} ${!SCANCEL_@}
"""
# Slurm sets every vendor's mask. On AMD, CUDA_VISIBLE_DEVICES would index into ROCR's mask.
_ONE_MASK = """
if [ -z "$CUDA_VISIBLE_DEVICES$ROCR_VISIBLE_DEVICES" ]; then
  echo "gpuci: Slurm has not said which GPUs are this job's" >&2; exit 1
elif [ -n "$ROCR_VISIBLE_DEVICES" ] && [ ! -e /dev/nvidiactl ] && ! command -v nvidia-smi; then
  unset CUDA_VISIBLE_DEVICES GPU_DEVICE_ORDINAL
fi >/dev/null
"""
_LOAD_MODULES = """
module load "$@" </dev/null >&2 || { echo "gpuci: module load $* failed" >&2; exit 1; }
"""
_UNDER_WAY = ("PENDING", "CONFIGURING", "RUNNING", "SUSPENDED", "STOPPED", "REQUEUED", "RESIZING")
_GPU_FLAG = re.compile("--gpus|-G|--gres(=|$)")
_MAYBE_SUBMITTED = re.compile("timed out|Zero Bytes|Connection reset", re.IGNORECASE)


@dataclass(frozen=True)
class JobStep(Transport):
    target: SlurmTarget
    name: str
    job: str
    login: ssh.Ssh | None
    is_pinned: bool | None

    def python_command(self, arguments: Sequence[str]) -> list[str]:
        target = self.target
        script = _ONE_MASK if target.device == "gpu" else ""
        script += _LOAD_MODULES if target.modules else ""
        script += f"exec {ssh.shell_word(target.python)} {shlex.join(arguments)}"
        on_node = bash(script, target.modules, reads_profile=bool(target.modules))
        flags = [f"--jobid={self.job}", "--overlap", "--ntasks=1", "--cpu-bind=none", "--quiet"]
        srun = f'{_FORGET_OUTER_JOB}exec srun --export=ALL "$@"'
        return on_cluster(self.login, srun, [*flags, *on_node])

    def terminal_command(self, program: str) -> str:
        command = ["srun", f"--jobid={self.job}", "--overlap", "--pty", program]
        return self.login.terminal_command(*command) if self.login else shlex.join(command)

    def explain(self, errors: str) -> str | None:
        if "gpuci: Slurm has not said" in errors:
            return (
                "Slurm set no CUDA_VISIBLE_DEVICES or ROCR_VISIBLE_DEVICES, so gpuci cannot tell "
                "which GPUs are this job's. Check `gres`, and the cluster's gres.conf."
            )
        if failed := re.search(r"(?s)(.*)gpuci: (module load .*? failed)", errors):
            return f"{failed[2]} ({CommandResult(1, failed[1]).message}). Check `modules`."
        from_login = self.login and self.login.explain(errors)
        return from_login or ssh.explain_python(self.target.python, errors)


class Slurm(Provider):
    kind = "job"
    target: SlurmTarget

    def __init__(self, target: SlurmTarget, folder: Path) -> None:
        super().__init__(target, folder)
        self._shell = Shell(target.login, _FORGET_OUTER_JOB, self.answer_seconds)

    async def create(self, lease: Lease) -> Resource:
        self._shell.hidden = lease.usage.secrets  # Slurm would keep them with the job
        target, minutes = self.target, math.ceil(self.target.time_limit / 60)
        gres = await self._gres()
        chosen = {"partition": target.partition, "account": target.account, "gres": gres}
        flags = [f"--{name}={value}" for name, value in chosen.items() if value]
        ours = [f"--job-name={lease.name}", f"--time={minutes}", "--nodes=1", "--no-requeue"]
        # This works even when the reaper cannot: when this computer sleeps, or loses its network.
        await self._shell.at_exit("scancel", f"--name={lease.name}")

        async def submit() -> str:
            done = await self._shell.run(
                *("sbatch", "--output=/dev/null", *flags, *target.flags, *ours, "--parsable"),
                "--wrap=exec sleep infinity",
            )
            if job := re.search(r"^(\d+)(;.*)?$", done.output, re.MULTILINE):
                return job[1]
            if not done.code or _MAYBE_SUBMITTED.search(done.output):
                raise OutcomeUnknown(done.message)
            raise self._rejection(done, f"Slurm refused {shlex.join([*flags, *target.flags])}")

        return await lease.create(self.kind, submit)

    async def resources(self) -> list[Resource]:
        rows = await self._queue("%i|%j", f"--states={','.join(_UNDER_WAY[:5])}")
        return [Resource(self.kind, name, job) for job, name in rows]

    async def status(self, resource: Resource) -> State | None:
        state = await self._state(resource)
        return state if state and not state.is_leaving else None

    async def why_lost(self, resource: Resource) -> TargetError | None:
        async for _ in polls():
            state = await self._state(resource)
            if not state or "COMPLETING" not in state.text:  # it hides the cause for a moment
                break
        return state.problem if state else MachineLost("Slurm no longer knows it")

    async def connect(self, lease: Lease, resource: Resource, state: State) -> JobStep:
        lease.start_meter(f"job {resource.id} on {state.host}")
        login = self._shell.ssh
        is_pinned = login.is_pinned if login else None
        return JobStep(self.target, lease.name, resource.id, login, is_pinned)

    async def remove(self, resource: Resource) -> None:
        done = await self._shell.run("scancel", "--quiet", f"--name={resource.name}")
        if done.code:
            raise self._rejection(done, "scancel failed")

    async def aclose(self) -> None:
        await self._shell.close()

    async def _state(self, resource: Resource) -> State | None:
        rows = await self._queue("%T|%N|%P|%r", f"--name={resource.name}", "--states=all")
        if not rows:
            return None
        state, node, partition, reason = rows[0]
        if state == "RUNNING":
            return State(f"running as {resource.id} on {node}", is_ready=True, host=node)
        if state not in _UNDER_WAY:
            why = f"Slurm says {state}" + ("" if reason == "None" else f" ({reason})")
            return State(why, is_leaving=True, problem=MachineLost(why))
        text = f"{state.lower()} as {resource.id}" + ("" if reason == "None" else f" ({reason})")
        if fix := await self._fix_for(reason, partition):
            return State(text, problem=TargetError(f"Slurm will never start it: {reason}. {fix}"))
        return State(text)

    async def _fix_for(self, reason: str, partition: str) -> str | None:
        if "," in partition:  # the reason is only one partition's
            return None
        if reason != slurm_reasons.NODE_LIMIT:
            return slurm_reasons.fix_for(reason)
        done = await self._shell.run("sinfo", "-h", "--format=%s", f"--partition={partition}")
        return slurm_reasons.fix_for(reason, done.output)

    async def _queue(self, fields: str, *filters: str) -> list[list[str]]:
        mine = ("--all", "--me")  # --all includes hidden partitions
        done = await self._shell.run("squeue", *mine, "-h", f"--format=>{fields}", *filters)
        if done.code:
            error = self._rejection(done, "squeue failed")
            raise error if done.code == 127 else OutcomeUnknown(str(error))
        rows = re.findall("^>(.*)", done.output, re.MULTILINE)
        return [row.split("|", fields.count("|")) for row in rows]

    async def _gres(self) -> str | None:
        target = self.target
        if target.gres or target.device == "cpu" or any(map(_GPU_FLAG.match, target.flags)):
            return target.gres
        listed = ""
        if target.gpu:
            where = [f"--partition={target.partition}"] if target.partition else []
            listed = (await self._shell.run("sinfo", "-h", "--format=%G", *where)).output
        return ":".join(["gpu", *_type_for(target.gpu or "", listed), str(target.gpu_count)])

    def _rejection(self, done: CommandResult, what: str) -> RequestRejected:
        if done.code == 127:
            fix = "Check `host`." if self.target.host else "Give the cluster's login `host`."
            return RequestRejected(f"Slurm is not on {self.target.host or 'this machine'}. {fix}")
        return RequestRejected(f"{what}: {done.message}")


def _type_for(gpu: str, listed: str) -> list[str]:
    """Each cluster names its GPU types. If no type fits, the GPU is checked on the node."""
    types = re.findall(r"\bgpu:([^:\s,(]+):\d", listed)
    if fitting := [each for each in types if names_offer(gpu, each)]:
        return [min(fitting, key=len)]
    has_untyped = re.search(r"\bgpu:\d+(?![\w.:])", listed)
    if not has_untyped and any(names_offer(f"{gpu} MIG", each) for each in types):
        raise RequestRejected(
            f"Slurm lists `{gpu}` only as MIG slices. "
            f"Give `gpu` or `gres` one of: {', '.join(sorted(set(types)))}"
        )
    return []
