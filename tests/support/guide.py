"""Follows a page of the guide as its reader would.

A block that follows "Save this as `NAME`:" is written to that file. In a `console` block, each line
that starts with `$` is run, and must print the lines below it.
"""

import doctest
import re
import shlex
import shutil
import subprocess
from dataclasses import dataclass

from support.docs import DOCS

GUIDE = DOCS / "guide"
_BLOCK = re.compile(r"(?:[Ss]ave \w+ as `([^`]+)`:\n\n)?```(\w*)\n(.*?)```", re.DOTALL)
_PROGRESS = re.compile(r"^\[\d+/\d+\] .*\n", re.MULTILINE)
# Seconds, and the hash of a commit.
_VARYING = re.compile(r"\b\d+\.\d+ s\b|\b[0-9a-f]{7}\b(?=\))")
_FAILURE = re.compile(r"^(FAILED:|error:|  FAIL )", re.MULTILINE)


@dataclass
class File:
    name: str
    text: str


@dataclass
class Command:
    line: str
    shown: str


def steps_of(text):
    for name, language, body in _BLOCK.findall(text):
        if name:
            yield File(name, body)
        elif language == "console":
            for each in re.split(r"^\$ ", body, flags=re.MULTILINE)[1:]:
                yield Command(*each.split("\n", 1))


def is_shown(printed, shown):
    """`...` in `shown` stands for any text. The widths of columns do not matter."""
    shown, printed = (_VARYING.sub("VARIES", text) for text in (shown, printed))
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    return doctest.OutputChecker().check_output(shown, printed, flags)


class Reader:
    def __init__(self, project):
        self.project = project
        python = project.warm_python
        command = python.command if python else project.command
        project.script("gpuci", f'exec {shlex.join(map(str, command))} "$@"')
        project.add_tools(*map(shutil.which, ("head", "sed")))
        (project.base / ".gitconfig").write_text("[user]\nname = Reader\nemail = r@example.com\n")

    def follow(self, page, before=None):
        """`before` maps a command to a function that prepares the machine for it."""
        steps = list(steps_of((GUIDE / page).read_text()))
        assert any(isinstance(step, Command) for step in steps)
        for step in steps:
            if isinstance(step, File):
                self.project.write({step.name: step.text})
                continue
            if prepare := (before or {}).get(step.line):
                prepare()
            self.check(step)

    def check(self, command):
        code, printed = self.run(command.line)
        assert is_shown(printed, command.shown), f"$ {command.line}\n{printed}"
        assert code == (1 if _FAILURE.search(command.shown) else 0), f"$ {command.line}\n{printed}"

    def run(self, line):
        done = subprocess.run(
            ["sh", "-c", line],
            cwd=self.project.path,
            env=self.project.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        return done.returncode, _PROGRESS.sub("", done.stdout)
