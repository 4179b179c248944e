"""`gpuci exec` and $GPUCI_EXEC under a real Bazel, on stand-in GPUs. Bazel downloads nothing."""

import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from support.components import EXAMPLES, require
from support.gpu_host import GpuHost, most_at_once

pytestmark = pytest.mark.extended

OFFLINE = """
    startup --host_jvm_args=-XX:TieredStopAtLevel=1
    common --noenable_bzlmod --experimental_repository_disable_download
    common --repo_env=BAZEL_DO_NOT_DETECT_CPP_TOOLCHAIN=1
"""


@pytest.fixture(autouse=True)
def bazel(project):
    """conda-forge's. Its wrapper splits quoted arguments, so the tests have their own."""
    program = Path(require("bazel-real"))
    prefix = program.parents[1]
    (installed,) = prefix.glob("share/bazel/install/*")
    start = [program, f"--install_base={installed}", f"--server_javabase={prefix}/lib/jvm"]
    project.script("bazel", f'exec {shlex.join(map(str, start))} --nosystem_rc "$@"')
    # Bazel's own scripts need the ordinary tools.
    project.env["PATH"] += ":/usr/bin:/bin"
    project.env["USER"] = "tester"
    shutil.copytree(EXAMPLES / "pipelines/bazel", project.path, dirs_exist_ok=True)
    project.write({".bazelrc": OFFLINE, "WORKSPACE": ""})


def test_the_example(project):
    GpuHost(project, 3)
    project.write({"tests/reduce_test.sh": "#!/bin/sh\nexit 1"})
    outcome = project.run_suites("--env", "XLA_REVISION=head")
    single, multi = outcome.jobs.values()
    assert (single["status"], single["tests"]["passed"]) == ("fail", 1), outcome.stdout
    assert [test["name"] for test in single["failed_tests"]] == ["tests/reduce"]
    assert (multi["status"], multi["tests"]["passed"], multi["notes"]) == ("pass", 1, [])
    assert "all_reduce, with XLA head, on 0,1,2" in Path(multi["log"]).read_text()


def test_gpuci_exec_gives_each_test_a_gpu_of_its_own(project):
    GpuHost(project, 2)
    trace = project.base / "trace"
    # The first test waits for the second, so both GPUs are surely in use at once.
    script = f"""\
        #!/bin/sh
        echo "+ $CUDA_VISIBLE_DEVICES" >>{trace}
        until [ "$(grep -c + {trace})" -ge 2 ]; do sleep 0.05; done
        sleep 0.5
        echo "- $CUDA_VISIBLE_DEVICES" >>{trace}
    """
    build = """\
        load("//:script_test.bzl", "script_test")
        [script_test(name = "t%d" % n, src = "t.sh") for n in range(5)]
    """
    project.write({"many/t.sh": script, "many/BUILD": build})
    (project.path / "many/t.sh").chmod(0o755)
    gpuci = project.script("gpuci", f'exec {shlex.join(project.command)} "$@"')
    command = ["bazel", "--batch", "test", f"--run_under={gpuci} exec --", "//many/..."]
    command += ["--strategy=TestRunner=local", "--local_test_jobs=5", "--jobs=5"]
    command += ["--test_env=GPUCI_LOCK_DIR", "--test_env=PATH", "--test_output=errors"]
    subprocess.run(command, cwd=project.path, env=project.env, check=True)
    assert len(trace.read_text().splitlines()) == 10
    assert list(most_at_once(trace).values()) == [1, 1]
