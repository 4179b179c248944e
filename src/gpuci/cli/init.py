"""gpuci init"""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from gpuci.errors import GpuciError

_SSH_QUESTIONS = {
    "user": "User (blank: as ~/.ssh/config says)",
    "port": "Port (blank: as ~/.ssh/config says, or 22)",
    "key": "Private key file (blank: the agent and default keys)",
    "gpu": "The GPU that it must have, such as H100 (blank: any)",
    "name": "A name for this target (blank: the host's)",
}


def init(
    path: Annotated[Path, Option("-p", "--path", help="The file to write, or its folder.")] = Path(
        "gpuci.yml"
    ),
    host: Annotated[str | None, Option(help="Add an SSH target on this host.")] = None,
    user: Annotated[str | None, Option(help="Its user.")] = None,
    port: Annotated[str | None, Option(help="Its port.")] = None,
    key: Annotated[str | None, Option(help="Its private key file.")] = None,
    gpu: Annotated[str | None, Option(help="The GPU that it must have.")] = None,
    name: Annotated[str | None, Option(help="Its name.")] = None,
    force: Annotated[bool, Option("--force", help="Replace an existing file.")] = False,
) -> None:
    """Write a gpuci.yml. At a terminal, with no options, it asks about your GPU host."""
    from gpuci.config.load import FILE_NAMES, parse_project
    from gpuci.config.starter import starter_config

    if path.is_dir() or not path.suffix:
        path /= FILE_NAMES[0]
    # A new gpuci.yml would hide a gpuci.yaml beside it.
    rivals = [path.with_name(each) for each in FILE_NAMES] if path.name in FILE_NAMES else [path]
    if not force and (existing := next(filter(os.path.lexists, rivals), None)):
        raise GpuciError(f"{existing} already exists. Edit it, or replace it with --force.")

    given = {"name": name, "host": host, "user": user, "port": port, "key": key, "gpu": gpu}
    target = {option: value for option, value in given.items() if value}
    if not target and sys.stdin.isatty():
        target = _ask()
    if target:
        provider = "local" if set(target) <= {"name", "gpu"} else "ssh"
        target = {"name": target.get("host", "local"), "provider": provider} | target
    if "key" in target and not target["key"].startswith("~"):
        target["key"] = os.path.abspath(target["key"])

    text = starter_config(target)
    parse_project(text.encode(errors="replace"), f"{path} (not written)", path.parent)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8", "replace")
    print(f"Wrote {path}. Next, run `gpuci check`, then `gpuci test`.")


def _ask() -> dict[str, str]:
    def ask(question: str) -> str:
        return str(typer.prompt(question, default="", show_default=False)).strip()

    host = ask("SSH host that has a GPU (blank: use this machine)")
    if not host:
        return {}
    answers = {option: ask(question) for option, question in _SSH_QUESTIONS.items()}
    return {"host": host} | {option: answer for option, answer in answers.items() if answer}
