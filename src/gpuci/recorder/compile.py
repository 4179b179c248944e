"""Serves one call of a compiler: from the cache, or by running it so that it shows its figures."""

from __future__ import annotations

import json
import os
import re
import shlex
from pathlib import Path
from typing import Any

from ..target_tools.command_line import CommandLine, Stage
from .built_files import TRIAL
from .cache import CompileCache
from .call import Call, Ended
from .compilers import Compiler
from .hip import HipClang, is_hip
from .nvcc import Nvcc
from .settings import Settings

_HOST_COMPILER = re.compile(r"([\w.]+-)*(gcc|g\+\+|cc|c\+\+|clang|clang\+\+)(-[\d.]+)?")
# Linux refuses a longer command line only from some megabytes on, which a link can reach.
_LONGEST_LINE = 1 << 20


class Recorder:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._cache = settings, CompileCache(settings)

    def serve(self, call: Call) -> None:
        if not (compiler := self._recognise(call)):
            return call.carry_on()
        as_given = compiler.line
        if self._settings.replaces_archs and as_given.names_a_file:
            compiler.line = compiler.for_this_arch()
        line = compiler.line
        compiles = bool(line.sources) and line.stage is not Stage.OTHER
        if not compiles and not (compiler.has_figures and line.names_a_file):
            return call.become(call.arguments if line is as_given else line.words)

        is_trial = any(
            TRIAL.search(call.path(each)) for each in [*line.sources, compiler.output or "."]
        )
        entry = self._cache.entry_for(compiler, is_trial)
        if hit := entry.restore() if entry else None:
            ended, record = hit
        elif entry or compiler.has_figures:
            words = compiler.revealing() if compiler.has_figures else list(line.words)
            ended = call.run(entry.listing_inputs(words), entry.env) if entry else call.run(words)
            record = {} if ended.code or is_trial else _record(compiler, ended)
            ended = compiler.as_asked(ended) if compiler.has_figures else ended
            if entry and not ended.code:
                entry.keep(ended, record)
        else:
            ended, record = None, {}
        if not is_trial:
            self._save(call, {**record, "compiles": compiles, "cached": bool(hit)})
        return call.exit(ended) if ended else call.become(line.words)

    def _recognise(self, call: Call) -> Compiler | None:
        name = os.path.basename(call.program)
        if name != "nvcc" and not _HOST_COMPILER.fullmatch(name):
            return None
        try:
            if name == "nvcc":
                _take_in_variables(call)
            line = CommandLine.read(call.arguments, call.folder)
        except (OSError, ValueError):  # the compiler will say what is wrong
            return None
        if sum(map(len, line.words)) > _LONGEST_LINE:
            return None
        if name == "nvcc":
            return Nvcc(call, line, self._settings.arch)
        kind = HipClang if "clang" in name and is_hip(line) else Compiler
        return kind(call, line, self._settings.arch)

    def _save(self, call: Call, record: dict[str, Any]) -> None:
        Path(self._settings.folder, f"{call.scratch.name}.json").write_text(json.dumps(record))


def _take_in_variables(call: Call) -> None:
    before, after = (call.env.pop(f"NVCC_{each}_FLAGS", "") for each in ("PREPEND", "APPEND"))
    call.arguments = [*shlex.split(before), *call.arguments, *shlex.split(after)]


def _record(compiler: Compiler, ended: Ended) -> dict[str, Any]:
    if not compiler.has_figures:
        return {}
    call, line = compiler.call, compiler.line
    units, linked = compiler.figures(ended)
    inputs = [call.path(each.name) for each in line.options if not each.name.startswith("-")]
    output = call.path(compiler.output or "")
    link = None if linked is None else {"inputs": [*inputs, output], "printed": linked}
    return {"units": units, "link": link}
