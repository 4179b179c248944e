"""A build's own copy of the project."""

import os

from wcmatch import glob

from gpuci.builds.plan import ProjectBuild
from gpuci.jobs.context import JobContext
from gpuci.machine.checkout import working_folder
from gpuci.machine.manifest import included_files


def copy_tree(ctx: JobContext, job: ProjectBuild, top: str) -> str:
    """Returns the project's folder, which is `top` unless `include` leads out of the project."""
    checkout, tree = ctx.checkout, ctx.checkout.manifest.tree
    # Device code that an earlier build left would be taken for this build's.
    patterns = [os.path.normpath(pattern) for pattern in job.entry.device_code]
    names = [*tree.files, *tree.links]
    stale = {*patterns, *glob.globfilter(names, patterns, flags=glob.GLOBSTAR)}
    # Another revision's tree is its whole repository.
    outside = {name for name in names if name.startswith("../")}
    kept = {*names} - stale - outside.difference(included_files(checkout.project))
    cwd = os.path.normpath(f"{top}/{working_folder(checkout.project.folder, kept)}")
    files = [
        {"path": f"{cwd}/{name}", "copy": f"{checkout.root}/{name}"}
        for name in tree.files
        if name in kept
    ]
    files += [
        {"path": f"{cwd}/{name}", "link": to} for name, to in tree.links.items() if name in kept
    ]
    ctx.place([cwd], files)
    return cwd
