import pytest

from gpuci.providers.clusters.slurm_reasons import fix_for


@pytest.mark.parametrize(
    "reason",
    ["QOSMinGRES", "QOSMinCpuNotSatisfied", "QOSMinMemory", "MaxMemPerLimit", "QOSMaxGRESPerJob"],
)
def test_a_request_outside_a_limit_never_starts(reason):
    assert fix_for(reason)


@pytest.mark.parametrize(
    "reason", ["Resources", "QOSMaxGRESPerUser", "QOSGrpCPUMinutesLimit", "MaxMemoryPerAccount"]
)
def test_a_limit_that_other_jobs_fill_is_waited_out(reason):
    assert fix_for(reason) is None


def test_the_node_limit_is_final_only_if_one_node_is_outside_it():
    sizes = ["0-infinite", "1-infinite", "1", "1-10", "", "2-infinite", "10", "0"]
    assert [each for each in sizes if fix_for("PartitionNodeLimit", each)] == sizes[-3:]
