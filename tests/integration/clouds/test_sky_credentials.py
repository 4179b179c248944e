"""SkyPilot copies the user's credentials to the machine, and no job may find them there."""

import pytest

from support.clouds import Offer
from support.clouds.accounts import on_clouds, run

# Prints each credential anywhere in the machine's home.
SEARCH = (
    "find ~/.[a-z]* -type f -exec cat {} + | "
    'while read -r line; do case $line in credential\\ for*) echo "${line##* }";; esac; done'
)


def found_by_job(project, cloud, **settings):
    outcome = run(project, cloud, SEARCH, **settings)
    assert outcome.code == 0, outcome.stdout
    return outcome.job.get("output", "").split()


@on_clouds("skypilot")
@pytest.mark.parametrize(("own", "other"), [("aws", "gcp"), ("gcp", "aws")])
def test_a_job_finds_no_credential_and_autodown_keeps_what_it_needs(project, cloud, own, other):
    project.write({".sky.yaml": f"{own}: {{remote_identity: LOCAL_CREDENTIALS}}"})
    assert found_by_job(project, cloud, infra=own) == []
    (machine,) = cloud.rented
    assert {other, "azure"} <= machine.withheld
    assert own not in machine.withheld  # which would replace the user's choice of role
    assert machine.deadline
    assert {path.name for path in (machine.folder / ".sky").iterdir()} == {"sky_ray.yml", "wheels"}


@on_clouds("skypilot")
def test_what_the_users_own_config_asks_for_stays(project, cloud):
    (project.base / ".sky").mkdir()
    (project.base / ".sky/config.yaml").write_text("aws: {remote_identity: LOCAL_CREDENTIALS}")
    assert found_by_job(project, cloud, infra="gcp") == ["~/.aws/credentials"]


@on_clouds("skypilot")
def test_a_cloud_that_needs_the_account_key_is_used_only_with_consent(project, cloud):
    cloud.enabled.append("Lambda")
    cloud.offers.append(Offer("H100", price=1, vendor="Lambda"))
    assert "GPUCI_SKYPILOT_TRUST_JOBS=1" in run(project, cloud, infra="lambda").job["message"]
    assert found_by_job(project, cloud) == []
    project.env["GPUCI_SKYPILOT_TRUST_JOBS"] = "1"
    found = found_by_job(project, cloud)
    assert "~/.lambda_cloud/lambda_keys" in found
    assert "~/.aws/credentials" not in found
    assert [machine.offer.vendor for machine in cloud.rented] == ["AWS", "Lambda"]


@on_clouds("skypilot")
@pytest.mark.parametrize("fault", ["no manifest", "another manifest", "no shred"])
def test_no_job_runs_where_the_credentials_cannot_be_erased(project, cloud, fault):
    def spoil(machine):
        manifest = machine.folder / ".sky/sky_ray.yml"
        if fault == "no manifest":
            manifest.unlink()
        elif fault == "another manifest":
            manifest.write_text("mounts: []")
        else:
            (cloud.tools / "shred").unlink()

    cloud.after_setup = spoil
    outcome = run(project, cloud, "echo > ~/ran")
    (machine,) = cloud.rented
    assert outcome.job["status"] == "error"
    assert "could not be erased" in outcome.job["message"]
    assert not machine.alive
    assert not (machine.folder / "ran").exists()
