"""A real Kubernetes on loopback: one node, with a kubelet and containerd, and stand-in GPUs."""

import hashlib
import io
import json
import os
import secrets
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

from support.components import missing, require
from support.gpu_host import SMI, idle_h100
from support.project import wait_until
from support.sshd import free_port

NODE, IMAGE, _PAUSE = "localhost", "localhost/worker:1", "localhost/pause:1"
_CONTROLLERS = "job,garbagecollector,ttl-after-finished,resourcequota,serviceaccount"
# Pods get an address that leads nowhere, and so have only loopback.
_NO_NETWORK = """#!/bin/sh
echo '{"cniVersion": "0.4.0", "interfaces": [{"name": "eth0"}],
  "ips": [{"version": "4", "interface": 0, "address": "192.0.2.1/32"}]}'
"""
_CONTAINERD = """
version = 2
root = "/var/lib/containerd"
grpc.address = "{folder}/containerd.sock"
[plugins."io.containerd.internal.v1.opt"]
path = "/var/lib/opt"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{pause}"
restrict_oom_score_adj = true
disable_apparmor = true
cni = {{bin_dir = "{folder}/cni", conf_dir = "{folder}/cni"}}
containerd.snapshotter = "native"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
base_runtime_spec = "{folder}/spec.json"
"""
# In namespaces of its own, so that the node changes nothing here, and ends with all its pods.
_NODE = """
set -e
for folder in /run /var/lib /var/log; do mount -t tmpfs none $folder; done
mount --bind -o ro /proc/sys /proc/sys
for setting in vm/overcommit_memory kernel/panic kernel/panic_on_oops; do
  echo 0 >/run/${setting#*/}; mount --bind /run/${setting#*/} /proc/sys/$setting
done
mount --make-rshared /
containerd --config containerd.toml &
until ctr -a containerd.sock version; do sleep 0.2; done
for image in *.tar; do
  ctr -a containerd.sock -n k8s.io images import --snapshotter native $image
done
kubelet --config kubelet.json --kubeconfig kubeconfig --hostname-override localhost &
wait
"""


class Kubernetes:
    def __enter__(self):
        self.kubectl = require("kubectl")
        for program in ("etcd", "kube-apiserver", "kubelet", "containerd", "runc", "busybox"):
            require(program)
        if os.geteuid():
            missing("a root shell, for a kubelet,")
        # A socket's path must be short.
        self.folder = Path(tempfile.mkdtemp(prefix="k8s-"))
        self.config, self._daemons = self.folder / "kubeconfig", []
        try:
            self._start_control_plane()
            self._start_node()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for daemon in reversed(self._daemons):
            daemon.kill()
            daemon.wait()
        shutil.rmtree(self.folder)

    def attach(self, project):
        project.env["KUBECONFIG"] = str(shutil.copy(self.config, project.base))
        project.add_tools(self.kubectl)

    def run(self, *arguments, check=True, **options):
        own = [f"--kubeconfig={self.config}", f"--cache-dir={self.folder}/cache"]
        command = [self.kubectl, *own, *arguments]
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert not (check and done.returncode), done.stderr
        return done.stdout

    def get(self, kinds):
        return json.loads(self.run("get", kinds, "--all-namespaces", "--output=json"))["items"]

    def clear(self):
        self.run("delete", "jobs,pods,resourcequotas", "--all", "--all-namespaces", "--now")

    def _start_control_plane(self):
        store, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        port, token = free_port(), secrets.token_hex(16)
        self._write("tokens", f"{token},admin,1,system:masters\n")
        subprocess.run(["openssl", "genrsa", "-out", self.folder / "signing.key"], check=True)
        cluster = {"server": f"https://127.0.0.1:{port}", "insecure-skip-tls-verify": True}
        self._write(
            "kubeconfig",
            {
                "clusters": [{"name": "test", "cluster": cluster}],
                "users": [{"name": "admin", "user": {"token": token}}],
                "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}],
                "current-context": "test",
            },
        )
        self._start(
            f"etcd --unsafe-no-fsync --listen-client-urls={store} --advertise-client-urls={store} "
            f"--listen-peer-urls={peer}"
        )
        self._start(
            f"kube-apiserver --etcd-servers={store} --bind-address=127.0.0.1 --secure-port={port} "
            "--advertise-address=127.0.0.1 --endpoint-reconciler-type=none --cert-dir=certs "
            "--token-auth-file=tokens --authorization-mode=RBAC --service-account-issuer=test "
            "--service-account-key-file=signing.key --service-account-signing-key-file=signing.key "
            "--kubelet-preferred-address-types=Hostname "
            "--disable-admission-plugins=TaintNodesByCondition"
        )
        wait_until(lambda: self.run("get", "--raw=/readyz", check=False) == "ok")
        client = "--kubeconfig=kubeconfig --secure-port=0 --leader-elect=false"
        self._start(f"kube-scheduler {client}")
        self._start(f"kube-controller-manager {client} --controllers={_CONTROLLERS}")

    def _start_node(self):
        self._write("containerd.toml", _CONTAINERD.format(folder=self.folder, pause=_PAUSE))
        self._write("cni/none.conf", {"cniVersion": "0.4.0", "name": "none", "type": "loopback"})
        self._write("cni/loopback", _NO_NETWORK).chmod(0o755)
        # Every container borrows this machine's programs, so that its image can be tiny.
        spec = json.loads(subprocess.check_output(["ctr", "oci", "spec"]))
        usr = {"destination": "/usr", "source": "/usr", "type": "bind", "options": ["rbind", "ro"]}
        self._write("spec.json", spec | {"mounts": [*spec["mounts"], usr]})
        self._write_image(IMAGE, _worker_files())
        busybox = Path(require("busybox")).read_bytes()
        self._write_image(_PAUSE, {"opt/sleep": busybox}, Entrypoint=["sleep", "1d"])
        self._write("kubelet.json", self._kubelet_settings())
        self._write("node.sh", _NODE)
        self._start("unshare --mount --pid --fork --kill-child --mount-proc sh node.sh")
        wait_until(lambda: " Ready " in self.run("get", "nodes"))
        gpus = {"status": {"capacity": {"nvidia.com/gpu": "2", "amd.com/gpu": "1"}}}
        self.run("patch", "node", NODE, "--subresource=status", f"--patch={json.dumps(gpus)}")
        wait_until(lambda: "amd.com/gpu" in self.get("nodes")[0]["status"]["allocatable"])
        wait_until(lambda: self.get("serviceaccounts"))

    def _kubelet_settings(self):
        return {
            "apiVersion": "kubelet.config.k8s.io/v1beta1",
            "kind": "KubeletConfiguration",
            "containerRuntimeEndpoint": f"unix://{self.folder}/containerd.sock",
            "address": "127.0.0.1",
            "port": free_port(),
            "healthzPort": 0,
            "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
            "authorization": {"mode": "AlwaysAllow"},
            "nodeStatusUpdateFrequency": "1s",
            "volumePluginDir": "/var/lib/plugins",
            "resolvConf": "",
            "evictionHard": {},
            "enforceNodeAllocatable": [],
            **dict.fromkeys(("cgroupsPerQOS", "makeIPTablesUtilChains", "failSwapOn"), False),
            "localStorageCapacityIsolation": False,
        }

    def _write_image(self, name, programs, **config):
        layer = _archive(programs, links=("bin", "lib", "lib64"))
        layers = {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]}
        config["Env"] = ["PATH=/opt:/usr/bin"]
        facts = {"architecture": "amd64", "os": "linux", "config": config, "rootfs": layers}
        manifest = [{"Config": "config.json", "RepoTags": [name], "Layers": ["layer.tar"]}]
        files = {"config.json": json.dumps(facts), "manifest.json": json.dumps(manifest)}
        files = {path: text.encode() for path, text in files.items()} | {"layer.tar": layer}
        (self.folder / f"{Path(name).name}.tar").write_bytes(_archive(files))

    def _write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return path

    def _start(self, command):
        words = command.split()
        with (self.folder / f"{words[0]}.log").open("w") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            env = {"PATH": f"{os.environ['PATH']}:/usr/sbin"}
            self._daemons.append(subprocess.Popen(words, cwd=self.folder, env=env, **streams))


def _worker_files():
    return {
        "opt/nvidia-smi": b'#!/bin/sh\nexec python3 -IS /opt/smi.py /opt nvidia-smi "$@"',
        "tmp/.keep": b"",
        "opt/smi.py": SMI.read_bytes(),
        "opt/gpu-0": json.dumps(idle_h100(0, "GPU-0")).encode(),
    }


def _archive(files, links=()):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(content), 0o755
            archive.addfile(entry, io.BytesIO(content))
        for name in links:
            entry = tarfile.TarInfo(name)
            entry.type, entry.linkname = tarfile.SYMTYPE, f"usr/{name}"
            archive.addfile(entry)
    return buffer.getvalue()
