"""A real Kubernetes, through a real kubectl."""

import json
import signal
import socket

import pytest

from gpuci.config.load import parse_project
from gpuci.providers.clusters.kubernetes_job import job_manifest
from gpuci.worker.names import new_name
from support.clouds.accounts import kill_with_reapers, machines
from support.components import REPOSITORY
from support.kubernetes import IMAGE, NODE, Kubernetes
from support.project import PASSING, read_until, wait_until

LINGER = "echo started; sleep 600"


@pytest.fixture(scope="module")
def cluster():
    with Kubernetes() as running:
        yield running


@pytest.fixture
def k8s(cluster, project):
    cluster.attach(project)
    yield cluster
    project.stop_clients()
    cluster.clear()


def target(**settings):
    return {"name": "k8s", "provider": "kubernetes", "image": IMAGE, **settings}


def manifest(name, **settings):
    config = json.dumps({"targets": [target(**settings)]}).encode()
    (parsed,) = parse_project(config, "gpuci.yml", REPOSITORY).config.targets
    return json.dumps(job_manifest(parsed, name, 600))


def start_lingering(project, **settings):
    project.suites({"run": LINGER}, targets=[target(**settings)])
    client = project.start_suites("--verbose")
    read_until(client.stderr, "started")
    return client


def test_kernels_and_suites_run_in_pods_that_are_then_gone(project, k8s):
    report = 'echo "$HOSTNAME $CUDA_VISIBLE_DEVICES $(stat -fc %b /dev/shm)"'
    suites = [{"run": f"sleep 2; {report}"}] * 2
    targets = [target(count=2, gpu="H100", shm_size="4M"), target(name="cores", device="cpu")]
    project.suites(*suites, targets=targets)
    project.write({"a.cu": PASSING})
    kernels = project.start("test", "--target=cores")
    outcome = project.run_suites("--target=k8s")
    assert outcome.code == 0, outcome.stdout
    for job in outcome.jobs.values():
        pod, *rest = job["output"].split()
        assert (pod.rpartition("-")[0], rest) == (job["machine"], ["0", "1024"])
    assert [each["released"] for each in machines(outcome)] == [True, True]
    assert project.finish(kernels).code == 0
    assert k8s.get("jobs") == []
    wait_until(lambda: not k8s.get("pods"))


@pytest.mark.parametrize(
    ("gpu", "resource", "image"),
    [("H100", "nvidia.com/gpu", "pytorch/"), ("MI300X", "amd.com/gpu", "rocm/")],
)
def test_the_api_server_accepts_every_setting(cluster, gpu, resource, image):
    toleration = {"key": "spot", "value": "yes", "effect": "NoExecute", "tolerationSeconds": 5}
    settings = {
        "gpu": gpu,
        "gpu_count": 2,
        "image": None,
        "node_selector": {"zone": "a", "generation": 5},
        "tolerations": [toleration],
        "resources": {"cpu": 8, "memory": "32Gi"},
        "runtime_class": "nvidia",
        "image_pull_secrets": "registry",
    }
    flags = ("--dry-run=server", "--validate=strict", "--output=json", "--filename=-")
    job = json.loads(cluster.run("create", *flags, input=manifest(new_name(4e9), **settings)))
    pod = job["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    assert (job["spec"]["activeDeadlineSeconds"], job["spec"]["backoffLimit"]) == (600, 0)
    assert container["resources"]["limits"] == {"cpu": "8", "memory": "32Gi", resource: "2"}
    assert container["image"].startswith(image)
    assert pod["nodeSelector"] == {"zone": "a", "generation": "5"}
    assert [each["key"] for each in pod["tolerations"]] == ["spot", resource]
    assert pod["volumes"][0]["emptyDir"] == {"medium": "Memory", "sizeLimit": "1073741824"}
    assert pod["runtimeClassName"] == "nvidia"
    assert pod["imagePullSecrets"] == [{"name": "registry"}]


def test_what_cannot_run_is_named(project, k8s):
    k8s.run("create", "namespace", "full")
    k8s.run("create", "quota", "none", "--hard=pods=0", "--namespace=full")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        image = f"127.0.0.1:{closed.getsockname()[1]}/missing:1"
        causes = {
            "the image could not be pulled (ErrImagePull": {"image": image},
            "Insufficient nvidia.com/gpu": {"gpu_count": 3, "wait_limit": 12},
            "exceeded quota: none": {"namespace": "full", "wait_limit": 12},
            'namespaces "nowhere" not found': {"namespace": "nowhere"},
            "not found for specified context: other": {"context": "other"},
            "quantities must match": {"resources": {"memory": "32GB"}},
            "python9": {"python": "python9"},
        }
        targets = [target(name=f"t{n}", **each) for n, each in enumerate(causes.values())]
        project.suites({"run": "true"}, targets=targets)
        outcome = project.run_suites()
    for cause, job in zip(causes, outcome.result["jobs"], strict=True):
        assert (job["status"], cause in job["message"]) == ("error", True), job["message"]
    assert "pending (Unschedulable: 0/1 nodes are available" in outcome.stderr
    assert (k8s.get("jobs"), outcome.result.get("errors")) == ([], None)


def test_an_evicted_pod_is_replaced_and_a_new_context_strands_nothing(project, k8s):
    client = start_lingering(project)
    config = project.base / "kubeconfig"
    (pod,) = k8s.get("pods")
    assert pod["spec"]["nodeName"] == NODE
    k8s.run("delete", "pod", pod["metadata"]["name"], "--wait=false")
    assert "was lost: its pod was deleted" in read_until(client.stderr, "was lost")
    read_until(client.stderr, "started")
    config.write_text(json.dumps(json.loads(config.read_text()) | {"current-context": "other"}))
    client.send_signal(signal.SIGINT)
    assert (project.finish(client).code, k8s.get("jobs")) == (130, [])


def test_a_pod_ends_with_its_computer_and_gc_removes_only_what_has_expired(project, k8s):
    kill_with_reapers(start_lingering(project))
    wait_until(lambda: k8s.get("pods")[0]["status"]["phase"] == "Succeeded")
    expired, current = new_name(1e9), new_name(4e9)
    for name in (expired, current, "gpuci-nightly"):
        k8s.run("create", "--filename=-", input=manifest(name, gpu_count=9))
    outcome = project.run("gc", "--remove")
    assert (outcome.code, outcome.stdout.splitlines()[-1]) == (0, "Removed 2 of 2.")
    assert [job["metadata"]["name"] for job in k8s.get("jobs")] == [current, "gpuci-nightly"]
