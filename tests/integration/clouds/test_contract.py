"""What holds on every cloud. `account` also checks that each test leaves nothing behind."""

import json
import shutil
import signal

import pytest

from gpuci.worker.names import new_name
from support.clouds.accounts import (
    ON_MACHINE,
    kill_with_reapers,
    ledger,
    machines,
    on_clouds,
    reapers_of,
    run,
)
from support.project import PASSING, is_alive, wait_until

LINGER = 'echo $$ > "$PIDS"; sleep 600'
WITH_PRICES = ("runpod", "lambdalabs", "vastai")


def start_lingering(project, cloud, **settings):
    project.suites({"run": LINGER}, targets=[cloud.target(**settings)])
    client = project.start_suites()
    wait_until(lambda: project.pid_file.exists() or client.poll() is not None)
    assert client.poll() is None, client.communicate()
    return client


def hold_the_timer(project):
    """A machine's timer runs out when the file that this returns is made."""
    sleep, due = shutil.which("sleep"), project.base / "due"
    project.script(
        "sleep",
        f"""[ "$1" -gt 4000 ] || exec {sleep} "$1"
        echo "$1" >{project.base}/seconds; until [ -e {due} ]; do {sleep} 0.05; done""",
    )
    return due


@on_clouds()
def test_one_machine_serves_the_run_and_its_cost_is_reported(project, cloud):
    project.suites({"run": ON_MACHINE}, {"run": "env"}, targets=[cloud.target()])
    outcome = project.run_suites("--verbose", "--markdown", "r.md", "--html", "r.html")
    (machine,), (told,) = cloud.rented, machines(outcome)
    assert (outcome.code, outcome.jobs["s0"]["output"]) == (0, machine.name)
    assert (told["name"], told["price"], told["released"]) == (machine.name, 2, True)
    assert told["cost"] == pytest.approx(told["seconds"] * 2 / 3600, abs=1e-6)
    assert told["seconds"] > machine.ended - machine.created - 0.1
    for report in (outcome.stdout, *(path.read_text() for path in project.path.glob("r.*"))):
        assert "1 machine for " in report
    assert (ledger(project), project.leftovers()) == ([], [])
    assert not (project.base / "known_hosts").exists()
    kept = [path for path in project.base.rglob("*") if path.is_file() and not path.is_symlink()]
    written = [path.read_text("latin-1") for path in kept if machine.folder not in path.parents]
    for text in (outcome.stdout, outcome.stderr, *written):
        assert cloud.key not in text
        assert machine.own_key not in text


@on_clouds()
def test_kernels_run_and_a_reused_address_is_no_obstacle(project, cloud):
    project.write({"a.cu": PASSING, "gpuci.yml": {"targets": [cloud.target(device="cpu")]}})
    assert [project.test("a.cu").job["status"] for _ in range(2)] == ["pass", "pass"]
    first, second = cloud.rented
    assert first.host == second.host


@on_clouds()
def test_nothing_is_rented_when_nothing_can_run(project, cloud):
    here = {"name": "here", "provider": "local", "device": "cpu"}
    build = {"name": "build", "run": "false", "gpus": 0, "targets": "here"}
    uses = {"name": "uses", "run": "true", "needs": "build", "targets": "cloud"}
    nightly = {"run": "true", "level": 2, "targets": "cloud"}
    unfit = [{"gpus": 2}, {"archs": "sm_80"}, {"secrets": "UNSET"}]
    unfit = [{"run": "true", "targets": "cloud", **each} for each in unfit]
    project.suites(build, uses, nightly, *unfit, targets=[here, cloud.target(gpu="H100")])
    statuses = list(project.run_suites().statuses.values())
    assert statuses == ["fail", "cancelled", "skipped", "skipped", "error"]
    assert cloud.requests == []


@on_clouds()
def test_check_and_plan_give_stock_and_price_without_renting(project, cloud):
    project.suites({"run": "true"}, targets=[cloud.target(count=3, time_limit="30m")])
    for command in ("check", "plan"):
        outcome = project.run(command)
        assert outcome.code == 0
        assert "2 offers, from 1 x " in outcome.stdout
        assert "at $2.00 an hour\n  ok    cost      $3.00 at that price" in outcome.stdout
    cloud.inject({"brev": "list", "skypilot": "check"}.get(cloud.provider, "offers"), "401")
    outcome = project.run("check")
    assert outcome.code == 1
    assert "FAIL  login" in outcome.stdout
    assert (cloud.key_variable or "sky check") in outcome.stdout
    assert cloud.creates == 0


@on_clouds()
def test_no_capacity_leads_to_the_next_offer_and_then_to_an_error(project, cloud):
    cloud.offers[0].has_capacity = False
    assert run(project, cloud).code == 0
    assert [machine.offer for machine in cloud.rented] == [cloud.offers[1]]
    cloud.offers[1].has_capacity = False
    outcome = run(project, cloud)
    assert (outcome.job["status"], machines(outcome)) == ("error", [])
    assert "could not supply any of 2 offers" in outcome.job["message"]


@on_clouds()
def test_max_price_binds_every_offer_that_is_tried(project, cloud):
    assert "The cheapest is 1 x " in run(project, cloud, max_price=1.99).job["message"]
    assert cloud.creates == 0
    if cloud.offers[1].price > 2:  # at Lambda, a type costs the same everywhere
        cloud.offers[0].has_capacity = False
        assert "could not supply its one offer" in run(project, cloud, max_price=2).job["message"]
    assert cloud.rented == []


@on_clouds(*WITH_PRICES)
def test_a_machine_that_costs_more_than_its_offer_is_given_back(project, cloud):
    cloud.offers[0].real_price = 9
    outcome = run(project, cloud, max_price=3)
    dear, used = cloud.rented
    assert (outcome.job["output"], dear.logins()) == (used.name, 0)
    assert "it costs $9.00 an hour after all" in outcome.stdout


@on_clouds()
def test_max_cost_ends_the_run(project, cloud):
    outcome = run(project, cloud, LINGER, max_cost=0.002)
    assert (outcome.code, outcome.job["status"]) == (1, "error")
    assert "have cost $0.002, which is its `max_cost`" in outcome.job["message"]
    assert machines(outcome)[0]["cost"] > 0.002


@on_clouds()
def test_the_work_of_a_machine_that_dies_moves_to_the_other(project, cloud):
    wait = f'touch "$HOME/busy"; until [ -e {project.base}/go ]; do sleep 0.05; done; {ON_MACHINE}'
    project.suites(*[{"run": wait}] * 3, targets=[cloud.target(count=2, retries=0)])
    client = project.start_suites()
    wait_until(lambda: sum((each.folder / "busy").exists() for each in cloud.rented) == 2)
    dead, other = cloud.rented
    cloud.crash(dead)
    (project.base / "go").touch()
    outcome = project.finish(client)
    assert (outcome.code, {job["output"] for job in outcome.jobs.values()}) == (0, {other.name})
    assert f"{dead.name} was lost" in outcome.stdout


@on_clouds()
def test_a_machine_that_fails_to_boot_is_replaced(project, cloud):
    cloud.boot = "fails"
    outcome = run(project, cloud)
    failed, used = cloud.rented
    assert (outcome.job["output"], used.offer) == (used.name, cloud.offers[1])
    assert f"{failed.name} was lost" in outcome.stdout


@on_clouds()
def test_a_machine_that_cannot_be_deleted_fails_the_run_until_gc_can(project, cloud):
    cloud.inject("delete", "500", times=1000)
    project.env["GPUCI_PROVIDER_TIMEOUT"] = "3"
    outcome = run(project, cloud)
    del project.env["GPUCI_PROVIDER_TIMEOUT"]
    (machine,) = cloud.left()
    assert (outcome.code, outcome.job["status"]) == (1, "pass")
    assert not machines(outcome)[0].get("released")
    assert f"{machine.name} may be left" in outcome.result["errors"][0]
    assert not list(project.base.glob(".local/state/**/private"))
    cloud.clear_faults()
    project.write({"gpuci.yml": "misspelt: 1"})
    mine, cloud.machines = cloud.machines, []  # as another account would see it
    project.run("gc", "--remove")
    cloud.machines = mine
    assert "removed: its run has ended" in project.run("gc", "--remove").stdout
    assert ledger(project) == []


@on_clouds()
def test_a_killed_run_is_cleaned_up_without_gc(project, cloud):
    client = start_lingering(project, cloud)
    (reaper,) = reapers_of(client)
    client.kill()
    wait_until(lambda: not is_alive(reaper))
    assert ledger(project) == []


@on_clouds()
def test_a_second_interrupt_does_not_stop_the_release(project, cloud):
    client = start_lingering(project, cloud)
    cloud.inject("delete", lambda: client.send_signal(signal.SIGINT))
    client.send_signal(signal.SIGINT)
    outcome = project.finish(client)
    assert (outcome.code, outcome.job["status"]) == (130, "cancelled")
    assert machines(outcome)[0]["released"]


@on_clouds("lambdalabs")
def test_a_closed_pipe_does_not_stop_the_release(project, cloud):
    client = start_lingering(project, cloud)
    client.stderr.close()
    client.send_signal(signal.SIGINT)
    client.wait()
    assert (cloud.left(), ledger(project)) == ([], [])


@on_clouds("runpod")
def test_each_machine_builds_for_its_own_gpu_and_comes_only_for_work_that_can_start(project, cloud):
    smi = (project.bin / "nvidia-smi").read_text().partition("\n")[2]
    l4 = "echo 0, GPU-0, NVIDIA L4, 580.95.05, 8.9; exit"
    project.script("nvidia-smi", f'case "$HOME $1" in *-4\\ *compute_cap*) {l4};; esac; {smi}')
    meet = f"touch {project.base}/m$MACHINE; until [ $(ls {project.base} | grep -c ^mgpuci) = 2 ]"
    uses = [{"run": f"{meet}; do sleep 0.05; done; echo $GPUCI_ARCH", "needs": "s0"}] * 2
    project.suites({"run": "true"}, *uses, targets=[cloud.target(count=3, gpu=None)])
    outcome = project.run_suites()
    assert [outcome.jobs[name]["output"] for name in ("s1", "s2")] in (
        ["sm_90", "sm_89"],
        ["sm_89", "sm_90"],
    )
    assert (len(cloud.rented), "some jobs ran on NVIDIA L4" in outcome.stdout) == (2, True)
    project.suites({"run": "false"}, *uses, targets=[cloud.target(count=3)])
    assert len(machines(project.run_suites())) == 1


@on_clouds()
def test_gc_goes_by_name_from_another_computer_and_spares_live_runs(project, cloud):
    client = start_lingering(project, cloud)
    (live,), expired = cloud.left(), cloud.add_machine(new_name(1e9))
    project.env["GPUCI_STATE_DIR"] = str(project.base / "elsewhere")
    listed = " ".join(project.run("gc").stdout.split())
    assert f"{expired.name} left: it has expired" in listed
    assert f"{live.name} spared" in listed
    assert cloud.left() == [live, expired]
    assert project.run("gc", "--remove").stdout.endswith("Removed 1 of 1.\n")
    del project.env["GPUCI_STATE_DIR"]
    assert project.run("gc", "--remove").code == 0
    assert (cloud.left(), client.poll()) == ([live], None)
    client.terminate()
    client.wait()


@on_clouds("runpod", "vastai")
def test_a_machine_ends_itself_when_its_computer_is_lost(project, cloud):
    due = hold_the_timer(project)
    kill_with_reapers(start_lingering(project, cloud))
    (machine,) = cloud.left()
    assert 4400 < int((project.base / "seconds").read_text()) <= 900 + 3600
    assert cloud.key not in json.dumps(machine.order)
    due.touch()
    wait_until(lambda: not machine.alive)
    assert cloud.requests[-1][0] == "self-end"


@on_clouds("runpod")
@pytest.mark.parametrize(("allowed", "state"), [("podTerminate", "gone"), ("stop", "stopped")])
def test_a_pod_ends_itself_in_whichever_way_its_key_allows(project, cloud, allowed, state):
    cloud.own_key_may, due = (allowed, "stop"), hold_the_timer(project)
    kill_with_reapers(start_lingering(project, cloud))
    (machine,) = cloud.left()
    due.touch()
    wait_until(lambda: machine.state != "running")
    assert machine.state == state
    assert "mounts" not in machine.order  # a stopped pod's volume is billed
    assert project.run("gc", "--remove").code == 0


@on_clouds()
def test_the_next_run_releases_what_a_lost_one_left(project, cloud):
    kill_with_reapers(client := start_lingering(project, cloud))
    client.wait()
    (left,) = cloud.left()
    assert run(project, cloud, name="another").code == 0
    assert cloud.left() == [left]
    outcome = run(project, cloud)
    assert (outcome.code, cloud.left(), ledger(project)) == (0, [], [])
    assert f"released {left.name}, which an earlier run had left" in outcome.stdout
