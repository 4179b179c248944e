"""What is particular to one cloud, and the keys that gpuci 0.1.1's configs have."""

import signal

import pytest

from support.clouds import CLOUDS, Offer
from support.clouds.accounts import machines, on_clouds, run
from support.gpu_host import rename_gpu
from support.sshd import make_key


@on_clouds("runpod")
def test_runpod_is_asked_for_what_the_config_says(project, cloud):
    rename_gpu(project, "NVIDIA GeForce RTX 4090")
    settings = {"gpu": "NVIDIA RTX 4090", "volume_size": 5, "image": "me/own:1"}
    outcome = run(project, cloud, cloud="community", max_price=0.4, **settings)
    (machine,) = cloud.rented
    assert (outcome.code, machines(outcome)[0]["price"]) == (0, 0.375)
    assert machine.order["gpu"] == {"id": "NVIDIA GeForce RTX 4090", "count": 1}
    assert machine.order["image"] == "me/own:1"
    assert machine.order["mounts"]["persistent"]["size"] == 10


@on_clouds("runpod")
def test_a_community_pod_with_no_public_address_is_replaced(project, cloud):
    cloud.private_hosts, project.env["GPUCI_PROVIDER_TIMEOUT"] = 1, "2"
    outcome = run(project, cloud, cloud="community")
    private, used = cloud.rented
    assert (outcome.code, outcome.job["output"], private.logins()) == (0, used.name, 0)
    assert "its host has no public address" in outcome.stdout


@on_clouds("runpod")
def test_a_slice_is_rented_only_when_it_is_named(project, cloud):
    rename_gpu(project, card := "NVIDIA RTX PRO 6000 Blackwell Server Edition")
    cloud.offers = [Offer(card, memory=96), Offer(f"{card} MIG 1g.24gb", price=0.5, memory=24)]
    assert [run(project, cloud, gpu=gpu).code for gpu in ("PRO 6000", "PRO 6000 1g.24gb")] == [0, 0]
    assert [machine.offer for machine in cloud.rented] == cloud.offers


@on_clouds("skypilot")
@pytest.mark.parametrize("gpu", ["H100-MEGA", "H100-SXM"])
def test_skypilots_own_name_gets_that_machine_and_no_cheaper_one(project, cloud, gpu):
    rename_gpu(project, "NVIDIA H100 80GB HBM3")
    cloud.offers.append(Offer(gpu, price=9))
    assert run(project, cloud, gpu=gpu).code == 0
    assert [machine.offer for machine in cloud.rented] == cloud.offers[-1:]


@on_clouds("runpod", "vastai")
def test_the_default_image_gets_a_driver_that_can_run_it(project, cloud):
    cloud.offers[0].cuda = "12.4"
    assert run(project, cloud).code == 0
    assert [machine.offer for machine in cloud.rented] == [cloud.offers[1]]


@on_clouds("lambdalabs")
def test_lambda_takes_a_region_and_leaves_the_accounts_own_key(project, cloud):
    cloud.add_ssh_key("mine", make_key(project.base / "mine"))
    project.env["GPUCI_SSH_KEY_FILE"] = str(project.base / "mine")
    assert run(project, cloud, gpu="H100", region="us-west-1", ssh_key_name="mine").code == 0
    assert [machine.offer.region for machine in cloud.rented] == ["us-west-1"]
    assert list(cloud.keys) == ["mine"]
    cloud.keys.clear()
    assert "in asia-south-1 in stock" in run(project, cloud, region="asia-south-1").job["message"]
    assert "its types: gpu_1x_a10, " in run(project, cloud, gpu="B200").job["message"]


@on_clouds("lambdalabs")
def test_lambdas_limit_of_one_request_a_second_is_waited_out(project, cloud):
    cloud.rate_limited = True
    assert run(project, cloud).code == 0


@on_clouds("vastai")
@pytest.mark.parametrize(
    ("settings", "sold_as", "name"),
    [
        ({"gpu": "RTX_4090", "min_gpu_ram": 30}, "RTX 4090", "NVIDIA GeForce RTX 4090"),
        ({"gpu": "4070 Ti Super"}, "RTX 4070S Ti", "NVIDIA GeForce RTX 4070 Ti SUPER"),
        ({"gpu": "RTX_6000Ada"}, "RTX 6000Ada", "NVIDIA RTX 6000 Ada Generation"),
        (
            {"gpu": "RTX PRO 6000 S"},
            "RTX PRO 6000 S",
            "NVIDIA RTX PRO 6000 Blackwell Server Edition",
        ),
        ({"gpu": "a100-80gb"}, "A100 SXM4", "NVIDIA A100-SXM4-80GB"),
    ],
)
def test_vast_finds_a_gpu_by_its_own_name(project, cloud, settings, sold_as, name):
    rename_gpu(project, name)
    cloud.offers += [Offer("A100 PCIE", price=0.1, memory=40), Offer(sold_as)]
    outcome = run(project, cloud, **settings)
    assert outcome.code == 0, outcome.stdout
    assert [machine.offer for machine in cloud.rented] == cloud.offers[-1:]


@on_clouds("brev")
def test_a_brev_machine_of_the_users_is_used_and_never_deleted(project, cloud):
    cloud.log_in()
    del project.env["BREV_TOKEN"]
    own = cloud.add_other("mine", boot="normal")
    assert run(project, cloud, instance_name="mine").job["output"] == "mine"
    assert "no machine called other" in run(project, cloud, instance_name="other").job["message"]
    cloud.crash(own)
    assert "`brev start mine`" in run(project, cloud, instance_name="mine").job["message"]
    assert project.run("gc", "--remove").code == 0
    assert {step for step, _ in cloud.requests} == {"list", "key"}


@on_clouds("brev")
def test_each_kind_of_brev_token_logs_in_and_leaves_the_users_login_alone(project, cloud):
    project.suites({"run": "true"}, targets=[cloud.target()])
    project.env["BREV_TOKEN"] = cloud.api_key
    assert "Set BREV_ORG_ID" in project.run("check").stdout
    project.env["BREV_ORG_ID"] = cloud.org
    for token in (cloud.api_key, f"{cloud.refresh_token}\r\n"):
        project.env["BREV_TOKEN"] = token
        assert project.run("check").code == 0
    del project.env["BREV_TOKEN"]
    assert "Run `brev login`" in project.run("check").stdout
    assert not (project.base / ".brev").exists()


@on_clouds("skypilot")
def test_skypilot_keeps_to_its_cloud_and_sets_a_deadline(project, cloud):
    assert run(project, cloud, infra="gcp", time_limit="10m", max_price=5).code == 0
    (machine,) = cloud.rented
    assert (machine.offer.vendor, machine.deadline) == ("GCP", 12 * 60)
    assert machine.order["max_hourly_cost"] == 5
    assert "no credentials for azure" in run(project, cloud, infra="azure").job["message"]


@on_clouds("runpod")
def test_time_limit_ends_the_work(project, cloud):
    outcome = run(project, cloud, "sleep 600", time_limit=2)
    assert outcome.job["status"] == "error"
    assert "has worked for 2 s, its `time_limit`" in outcome.job["message"]


def test_what_a_provider_needs_is_named(project):
    needs = {
        "runpod": "RUNPOD_API_KEY is not set",
        "lambdalabs": "LAMBDA_API_KEY holds more than a key",
        "vastai": "VASTAI_API_KEY is not set",
        "brev": "there is no `brev` on this machine. Install",
        "skypilot": "there is no `sky` on this machine. Install",
        "kubernetes": "there is no `kubectl` on this machine",
        "fluidstack": "could not be confirmed. Start the machine yourself",
    }
    # Should a request be sent after all, it goes nowhere.
    project.env |= {CLOUDS[name].url_variable: "nowhere" for name in list(needs)[:3]}
    project.env["LAMBDA_API_KEY"] = "Bearer secret_1234"
    project.suites({"run": "true"}, targets=[{"name": name, "provider": name} for name in needs])
    outcome = project.run_suites()
    for job in outcome.result["jobs"]:
        assert job["status"] == "error"
        assert needs.pop(job["target"]) in job["message"]
    assert needs == {}
    assert "secret_1234" not in outcome.stdout + outcome.stderr


@on_clouds("brev")
def test_a_brev_machine_that_is_too_new_to_be_listed_is_still_released(project, cloud):
    clients, hidden = [], []

    def hide_and_interrupt():
        hidden.append(cloud.machines.pop())
        cloud.inject("list", lambda: clients[0].send_signal(signal.SIGINT))
        cloud.inject("list", lambda: cloud.machines.extend(hidden), skip=3)

    cloud.inject("create", hide_and_interrupt)
    project.suites({"run": "true"}, targets=[cloud.target()])
    clients.append(project.start_suites())
    assert machines(project.finish(clients[0]))[0]["released"]
    assert [machine.state for machine in cloud.rented] == ["gone"]


@on_clouds("brev")
def test_a_change_of_brev_organisation_is_not_taken_for_a_release(project, cloud):
    cloud.log_in()
    del project.env["BREV_TOKEN"]
    project.env["GPUCI_PROVIDER_TIMEOUT"] = "1"
    active = project.base / ".brev/active_org.json"
    active.write_text('{"name": "ours"}')
    outcome = run(project, cloud, f"""echo '{{"name": "other"}}' >{active}""")
    assert "Run `brev set ours`" in outcome.result["errors"][0]
    active.write_text('{"name": "ours"}')
    del project.env["GPUCI_PROVIDER_TIMEOUT"]
    assert "Removed 1 of 1" in project.run("gc", "--remove").stdout
