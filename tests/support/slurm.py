"""A real Slurm on loopback, with one node of four stand-in GPUs."""

import getpass
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from support.components import require
from support.project import wait_until
from support.sshd import free_port

_CLIENTS = ("sbatch", "scancel", "sinfo", "squeue", "srun")
_CONFIG = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.sock
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0,bf_interval=1
SlurmdParameters=config_overrides
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
ReturnToService=2
KillWait=2
GresTypes=gpu
NodeName=n1 NodeHostname={host} NodeAddr=127.0.0.1 CPUs=8 Gres=gpu:nvidia_h100_80gb:4
PartitionName=gpu Nodes=n1 Default=YES MaxTime=INFINITE
PartitionName=short Nodes=n1 MaxTime=10
PartitionName=wide Nodes=n1 MinNodes=2
PartitionName=urgent Nodes=n1 PriorityTier=10 PreemptMode=OFF
"""


class Slurm:
    def __enter__(self):
        programs = {name: require(name) for name in ("munged", "slurmctld", "slurmd")}
        # A socket's path must be short.
        self.folder = folder = Path(tempfile.mkdtemp(prefix="slurm-"))
        (folder / "spool").mkdir()
        (folder / "munge.key").write_bytes(os.urandom(128))
        (folder / "munge.key").chmod(0o600)
        for number in range(4):
            (folder / f"nvidia{number}").symlink_to("/dev/null")
        (folder / "gres.conf").write_text(
            f"Name=gpu Type=nvidia_h100_80gb File={folder}/nvidia[0-3]\n"
        )
        settings = {"host": socket.gethostname().partition(".")[0], "user": getpass.getuser()}
        self.config = folder / "slurm.conf"
        self.config.write_text(
            _CONFIG.format(folder=folder, ports=(free_port(), free_port()), **settings)
        )
        self._env, self._daemons = {**os.environ, "SLURM_CONF": str(self.config)}, []
        files = {"socket": "sock", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
        paths = [f"--{flag}={folder}/munge.{end}" for flag, end in files.items()]
        self._start(programs["munged"], "--foreground", "--force", *paths)
        wait_until((folder / "munge.sock").exists)
        self._start(programs["slurmctld"], "-D", "-c")
        self._start(programs["slurmd"], "-D", "-N", "n1")
        self._until_idle()
        return self

    def __exit__(self, *_):
        for daemon in reversed(self._daemons):
            daemon.terminate()
            daemon.wait()
        shutil.rmtree(self.folder)

    def attach(self, project):
        project.env["SLURM_CONF"] = str(self.config)
        project.add_tools(*map(require, _CLIENTS))

    def run(self, *command):
        return subprocess.check_output(command, env=self._env, text=True, cwd=self.folder)

    def queue(self, fields="%j"):
        return self.run("squeue", "-h", "-o", fields).splitlines()

    def occupy(self, gpus, *flags):
        """Starts someone else's job, and returns its id."""
        flags = ["--parsable", "--output=/dev/null", f"--gres=gpu:{gpus}", *flags]
        return self.run("sbatch", *flags, "--wrap=exec sleep 600").strip()

    def set_node(self, state):
        subprocess.run(
            ["scontrol", "update", "nodename=n1", f"state={state}", "reason=test"],
            env=self._env,
            capture_output=True,
        )

    def clear(self):
        self.run("scancel", f"--user={getpass.getuser()}")
        self.set_node("resume")  # which Slurm refuses for a node that is up
        self._until_idle()

    def _until_idle(self):
        wait_until(lambda: set(self.run("sinfo", "-h", "-o", "%T").split()) == {"idle"})

    def _start(self, *command):
        with (self.folder / "log").open("a") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self._daemons.append(subprocess.Popen(command, env=self._env, **streams))
