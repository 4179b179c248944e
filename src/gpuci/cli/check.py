"""gpuci check"""

import typer

from gpuci.cli.options import INTERRUPTED, ConfigOption, TargetOption, choose_targets


def check(target: TargetOption = None, config: ConfigOption = None) -> None:
    """Test each target's login, Python, GPU, driver and compiler."""
    from dataclasses import replace

    from gpuci import shipped
    from gpuci.config.load import load_project
    from gpuci.config.models import Config, KernelSettings
    from gpuci.engine.logs import new_log_folder
    from gpuci.engine.run import Run
    from gpuci.engine.tasks import run_until_interrupted
    from gpuci.plan.jobs import Overrides, plan_jobs
    from gpuci.reports.check import print_check
    from gpuci.reports.console import make_console
    from gpuci.toolchains.base import SMOKE_TEST
    from gpuci.toolchains.nvcc import host_compiler_flags

    project = load_project(config)
    targets = choose_targets(project, target)
    # The same path as a real job, so that a pass here means that one can run.
    plain = Config.model_construct(nvcc_flags=host_compiler_flags(project.config.nvcc_flags))
    smoke = replace(project, config=plain, folder=shipped.PACKAGE)
    run = Run(
        smoke,
        plan_jobs(plain, {SMOKE_TEST: KernelSettings()}, targets, Overrides()),
        new_log_folder(),
    )
    interrupted = run_until_interrupted(run.execute(lambda job, doing: None))
    print_check(make_console(), run.result)
    raise typer.Exit(INTERRUPTED if interrupted else 0 if run.result.passed else 1)
