"""Writes the Makefile rule that tells a build when to compile a file again."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Sequence

from ..target_tools.command_line import CommandLine


def rule(
    line: CommandLine, output: str, listings: Sequence[str], own_folders: Sequence[str]
) -> str:
    """`listings` are the rules that the preprocessor wrote. Not every pass runs for every file."""
    texts = (os.fsdecode(Path(each).read_bytes()) for each in listings if os.path.exists(each))
    words = (
        word for text in texts for word in re.findall(r"(?:\\.|[^\s\\])+", text.partition(": ")[2])
    )
    # gpuci's own headers go with the run, and make stops at a file that has gone.
    own = tuple(_escaped(f"{folder}/") for folder in own_folders)
    files = [each for each in dict.fromkeys(words) if not each.startswith(own)]
    target = line.value("-MT") or _escaped(line.value("-MQ") or output)
    # FindCUDA looks for the spaces around the colon.
    text = f"{target} : " + " \\\n    ".join(files) + "\n"
    has_phonies = line.has("-MP", "--generate-dependency-targets")
    return text + "".join(f"\n{header}:\n" for header in files[1:] if has_phonies)


def _escaped(path: str) -> str:
    return re.sub(r"([ #])", r"\\\1", path).replace("$", "$$")
