"""Seeded runs, with each fault at each step.

The commit's hash chooses 25 seeds. GPUCI_TEST_SEEDS=3,17 runs those seeds, and `all` every seed.
"""

import hashlib
import os
import random
import signal
import subprocess
from functools import partial
from pathlib import Path

from gpuci.shipped import PACKAGE
from support.clouds import CLOUDS
from support.clouds.accounts import ON_MACHINE, all_at_once, kill_with_reapers, ledger
from support.clouds.cli import CliCloud
from support.clouds.cloud import FAULTS
from support.components import REPOSITORY
from support.project import wait_until

SIGNALS = ("SIGINT", "SIGTERM", "SIGKILL")
BOOTS = ("never", "no_sshd", "fails")
CASES = [
    (provider, step, fault)
    for provider, cloud in CLOUDS.items()
    for step in (*cloud.steps, *cloud.other_steps)
    for fault in (*FAULTS, *SIGNALS)
    if step != "self-end" and (fault != "empty" or step.endswith("list"))
] + [(provider, "boot", boot) for provider in CLOUDS for boot in BOOTS]
random.Random(0).shuffle(CASES)
PER_COMMIT = 25


def commit_hash():
    """Outside a git repository, a hash of the source takes its place."""
    found = subprocess.run(["git", "rev-parse", "HEAD"], cwd=REPOSITORY, capture_output=True)
    if found.returncode == 0:
        return found.stdout.strip()
    return hashlib.sha256(b"".join(map(Path.read_bytes, sorted(PACKAGE.rglob("*.py"))))).digest()


def chosen_seeds():
    if not (asked := os.environ.get("GPUCI_TEST_SEEDS")):
        return sorted(random.Random(commit_hash()).sample(range(len(CASES)), PER_COMMIT))
    return range(len(CASES)) if asked == "all" else [int(seed) for seed in asked.split(",")]


def send(name, clients):
    (client,) = wait_until(lambda: clients)
    kill_with_reapers(client) if name == "SIGKILL" else client.send_signal(signal.Signals[name])


def run_with_faults(seed, project, cloud):
    (_, step, fault), chance, clients = CASES[seed], random.Random(seed), []
    count, cloud.page_size = chance.choice([1, 1, 2]), chance.choice([1, 2, 100])
    cloud.has_many_clients = count > 1
    # A command does not say whether its rate limit came before or after it made the machine.
    turns_away = [] if isinstance(cloud, CliCloud) else ["429"]
    if step == "boot":
        cloud.boot = fault
    elif fault in SIGNALS:
        cloud.inject(step, partial(send, fault, clients))
    else:
        cloud.inject(step, fault, times=1 if "hang" in fault else chance.choice([1, 2]))
    if step == "list" and "status" in cloud.steps:  # which only an unclear answer leads to
        cloud.inject("create", "500-after")
    first = cloud.faults[:1]
    if chance.random() < 0.5:
        cloud.inject(chance.choice(["create", "delete"]), chance.choice([*turns_away, "500-after"]))
    project.env["GPUCI_PROVIDER_TIMEOUT"] = "6"
    target = cloud.target(count=count, wait_limit=40 if step != "boot" else 12)
    project.suites(*[{"run": ON_MACHINE}] * 2, targets=[target])

    clients.append(project.start_suites(warm=fault not in SIGNALS))
    outcome = project.finish(clients[0])

    assert all(each.was_used for each in first), outcome.stderr
    assert len(cloud.rented) <= count + outcome.stderr.count("was lost"), outcome.stderr
    if fault == "SIGKILL":
        assert project.run("gc", "--remove").code == 0
        return
    assert cloud.left() == [], outcome.stderr
    assert cloud.key not in outcome.stdout + outcome.stderr
    assert not any((entry / "private").exists() for entry in ledger(project))
    names = {machine.name for machine in cloud.rented}
    for job in outcome.jobs.values():
        assert job["status"] in ("error", "cancelled") or job["output"] in names
    if fault in SIGNALS:
        assert outcome.code == 130
    elif (step, fault) == ("create", "429") and not turns_away:
        assert "does not ask again" in outcome.stdout
    elif fault in ("429", "empty", "fails") or step.endswith("delete"):
        assert outcome.code == 0, outcome.stdout


def test_no_machine_is_left_and_none_is_made_twice(tmp_path):
    seeds = chosen_seeds()
    print(f"To repeat this run, set GPUCI_TEST_SEEDS={','.join(map(str, seeds))}")
    cases = [
        (f"seed {seed}: {CASES[seed]}", CASES[seed][0], partial(run_with_faults, seed))
        for seed in seeds
    ]
    all_at_once(tmp_path, cases)
