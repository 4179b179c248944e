"""Runs one test against many clouds at once, since each spends most of its time waiting."""

import contextlib
import functools
import inspect
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support.clouds import CLOUDS
from support.gpu_host import GpuHost, add_shell_tools, rename_gpu
from support.project import ProjectFolder, children_of

ON_MACHINE = 'echo "$MACHINE"'


@contextlib.contextmanager
def account(project, provider):
    """It has someone else's machines too. However the test goes, they must be all that is left."""
    add_shell_tools(project)
    GpuHost(project, 1)
    if provider == "lambdalabs":
        rename_gpu(project, "NVIDIA H100 PCIe")
    with CLOUDS[provider](project) as cloud:
        try:
            for name in ("training", "gpuci-nightly", "gpuci"):
                cloud.add_other(name)
            yield cloud
        finally:
            project.stop_clients()
        assert not cloud.violations, cloud.violations
        assert [machine.name for machine in cloud.alive()] == cloud.others
        assert cloud.ssh_keys == []
        names = [machine.name for machine in cloud.machines]
        assert len(set(names)) == len(names)


def all_at_once(base, cases):
    """Each is a label, a provider, and a function of the project and the cloud."""

    def run(project, label, provider, test):
        try:
            with account(project, provider) as cloud:
                test(project, cloud)
        except BaseException as error:
            error.add_note(f"in {label}")
            raise

    with ThreadPoolExecutor(len(CLOUDS)) as pool:
        runs = []
        for number, case in enumerate(cases):
            (base / str(number)).mkdir()
            runs.append(pool.submit(run, ProjectFolder(base / str(number)), *case))
    if errors := [each.exception() for each in runs if each.exception()]:
        raise BaseExceptionGroup(f"{len(errors)} of {len(runs)} failed", errors)


def on_clouds(*providers):
    """For a test that takes `project` and `cloud` first. With no names, it runs on all."""

    def decorate(test):
        @functools.wraps(test)
        def run(tmp_path, **cases):
            one = functools.partial(test, **cases)
            all_at_once(tmp_path, [(name, name, one) for name in providers or CLOUDS])

        first, _, *rest = inspect.signature(test).parameters.values()
        run.__signature__ = inspect.Signature([first.replace(name="tmp_path"), *rest])
        return run

    return decorate


def run(project, cloud, /, command=ON_MACHINE, **settings):
    project.suites({"run": command}, targets=[cloud.target(**settings)])
    return project.run_suites()


def reapers_of(client):
    def is_reaper(pid):
        with contextlib.suppress(OSError):
            return b"gpuci-reaper" in Path(f"/proc/{pid}/cmdline").read_bytes()

    return list(filter(is_reaper, children_of(client.pid)))


def kill_with_reapers(client):
    """As when the whole computer is lost."""
    for pid in reapers_of(client):
        os.kill(pid, signal.SIGKILL)
    client.kill()


def ledger(project):
    return list(project.base.glob(".local/state/gpuci/leases/*"))


def machines(outcome):
    return outcome.result["targets"][0].get("machines", [])
