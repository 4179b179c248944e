"""gpuci targets"""

from gpuci.cli import options


def targets(config: options.Config = None) -> None:
    """List the targets."""
    from gpuci.config.load import load_project
    from gpuci.config.targets import SshTarget
    from gpuci.jobs.select_targets import CPU, default_targets
    from gpuci.providers.local import has_gpu_driver
    from gpuci.reports.console import make_console
    from gpuci.reports.table import print_table

    defaults = default_targets(load_project(config).config.targets, has_gpu_driver())
    listed = defaults if any(each.name == CPU.name for each in defaults) else [*defaults, CPU]
    rows = [
        {
            "Name": each.name,
            "Provider": each.provider,
            "GPU": "none" if each.device == "cpu" else each.gpu or "any",
            "Host": each.address
            if isinstance(each, SshTarget)
            else getattr(each, "host", None) or "-",
            "Runs": "by default" if each in defaults else f"with -t {each.name}",
        }
        for each in listed
    ]
    print_table(make_console(), rows)
