"""A cloud that is reached through its own command."""

import argparse
import functools
import json
import shlex
from dataclasses import dataclass
from pathlib import Path

from support.clouds.cloud import Cloud, EarlyReply
from support.clouds.server import Reply
from support.sshd import make_key


@dataclass
class Exit:
    code: int = 0
    stdout: str = ""
    stderr: str = ""


@dataclass
class Call:
    arguments: list
    home: Path
    cwd: Path
    stdin_is_open_pipe: bool
    text: str
    # What is printed on stdout before the command's own output.
    noise: str = ""
    options: object = None
    fault: object = None


def printed(value):
    return Exit(0, json.dumps(value, indent=2) + "\n")


def failed(message, stdout=""):
    return Exit(1, stdout, f"{message}\n")


class CliCloud(Cloud):
    """`commands` maps a subcommand to its step, its handler's name and its arguments.

    An argument is written as `-s --long`, `--value=`, `--repeated=*`, `positional` or `optional?`.
    """

    def connect(self, port):
        self.install(self.command, "relay", port)

    @functools.cached_property
    def key_pair(self):
        public = make_key(self.folder / "key")
        return public, (self.folder / "key").read_text()

    def add_machine(self, name, boot="never"):
        with self.lock:
            machine = super().add_machine(name, boot)
            machine.authorize(self.key_pair[0])
        return machine

    def rent(self, name, offer, order):
        machine = super().rent(name, offer, order)
        machine.authorize(self.key_pair[0])
        return machine

    def answer(self, method, target, headers, body):
        sent = json.loads(body)
        folders = {name: Path(sent[name]) for name in ("home", "cwd")}
        call = Call(**sent | folders, text=shlex.join(sent["arguments"]))
        step, name, _ = self.commands.get(self._subcommand(call), ("unknown", None, None))
        done = self.perform(step, call, lambda: getattr(self, name)(call))
        return done and Reply(200, [done.code, call.noise + done.stdout, done.stderr])

    def admit(self, step, call):
        if not (subcommand := self._subcommand(call)):
            raise self.misused(f"unknown command {call.text!r}")
        parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
        parser.error = self._reject
        for argument in self.commands[subcommand][2]:
            names = argument.rstrip("=?*").split()
            if argument.endswith("?"):
                parser.add_argument(*names, nargs="?")
            elif argument.endswith("=*"):
                parser.add_argument(*names, action="append", default=[])
            elif argument.startswith("-") and not argument.endswith("="):
                parser.add_argument(*names, action="store_true")
            else:
                parser.add_argument(*names)
        call.options = parser.parse_args(call.arguments[len(subcommand.split()) :])

    def misused(self, why):
        return EarlyReply(Exit(self.usage_code, "", f"{why}\n"), why)

    def _reject(self, why):
        raise self.misused(why)

    def _subcommand(self, call):
        return next(
            (each for each in self.commands if f"{call.text} ".startswith(f"{each} ")), None
        )
