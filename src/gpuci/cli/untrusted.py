"""What `--untrusted` takes away before anything runs."""

import os
from collections.abc import Sequence

import typer

from gpuci import credentials
from gpuci.config.load import Project
from gpuci.engine.secrets import Secrets
from gpuci.plan.trust import is_harmless, is_ordinary


def clear_environment(project: Project) -> None:
    """gpuci's own, so that no process that it starts can inherit more.

    Declared secrets and gpuci's credentials stay, to be masked and used. No worker gets those.
    """
    secrets = _declared(project)
    for name in os.environ.keys() - secrets.names - credentials.OF_GPUCI:
        if not (_is_ordinary(name) and _may_pass(name, os.environ[name], secrets)):
            del os.environ[name]


def allowed_variables(project: Project, given: Sequence[str] | None) -> list[str]:
    """Of what `--env` gives. A workflow has one command line for forks too, so none is an error."""
    secrets, allowed = _declared(project), []
    for text in filter(None, given or ()):
        name, has_value, value = text.partition("=")
        is_known = has_value or _is_ordinary(name)
        if is_known and _may_pass(name, value if has_value else os.getenv(name, ""), secrets):
            allowed.append(text)
        else:
            fix = "" if is_known else f" If it is no secret, write --env {name}=VALUE."
            typer.echo(f"warning: --untrusted leaves out --env {name}.{fix}", err=True)
    return allowed


def _declared(project: Project) -> Secrets:
    return Secrets(name for suite in project.config.suites for name in suite.secrets)


def _is_ordinary(name: str) -> bool:
    """A path on this machine is no secret, whatever its variable is called."""
    value = os.getenv(name, "")
    folder = os.path.dirname(value)
    is_path = os.path.isabs(value) and os.path.exists(folder if folder.strip("/") else value)
    return (is_path or is_ordinary(name, value)) and name not in credentials.KEPT_FROM_SUITES


def _may_pass(name: str, value: str, secrets: Secrets) -> bool:
    return is_harmless(name, value) and name not in secrets.names and secrets.mask(value) == value
