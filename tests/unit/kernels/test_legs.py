import pytest

from gpuci import archs
from gpuci.builds.plan import plan_project_builds
from gpuci.config.models import BuildEntry, Config, KernelSettings
from gpuci.errors import GpuciError
from gpuci.jobs.select_targets import CPU
from gpuci.jobs.selection import Selection
from gpuci.kernels.plan import bind, plan_builds, plan_tests


@pytest.mark.parametrize(
    ("matrix", "limit", "legs"),
    [
        ("80,90,90,gfx942", [], "sm_80 sm_90"),
        ("80,90,100", "90a", "sm_90a"),
        ("90,90a", "90", "sm_90 sm_90a"),
        ("75,86,120f", "sm_80+", "sm_86 sm_120f"),
        ("", "87,gfx942", "sm_87"),
        ("", "sm_89+", "sm_89 sm_90? sm_100? sm_120?"),
        ("", [], "sm_75? sm_80? sm_86? sm_89? sm_90? sm_100? sm_120?"),
        ("80", "90", "it is only for sm_90"),
        ("gfx942", [], "it is for NVIDIA GPUs, and no NVIDIA architecture is named"),
    ],
)
def test_legs(matrix, limit, legs):
    kernels = {"a.cu": KernelSettings(archs=limit)}
    jobs = plan_builds(Config(), kernels, Selection(targets=[CPU], archs=archs.parse_list(matrix)))
    assert " ".join(job.skip or job.arch + "?" * job.arch_is_optional for job in jobs) == legs


def test_a_project_needs_architectures():
    entry = BuildEntry(name="p", run="make", device_code="a.so")
    with pytest.raises(GpuciError, match="`p` has no architectures"):
        list(plan_project_builds(Config(builds=[entry]), Selection(targets=[CPU])))


@pytest.mark.parametrize(
    ("limit", "device", "bound"),
    [
        ("90a", "sm_90", "sm_90a"),
        ("90+", "sm_80", "it is only for sm_90+"),
        ("90+", None, "sm_90"),
        ("75+", None, "sm_80"),
    ],
)
def test_a_test_keeps_to_its_files_architectures(limit, device, bound):
    (job,) = plan_tests(Config(), {"a.cu": KernelSettings(archs=limit)}, Selection(targets=[CPU]))
    assert (bind(job, device).skip or bind(job, device).arch) == bound
