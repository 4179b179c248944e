"""Puts a build's own compiles through the build cache."""

from __future__ import annotations

import json
import os
import re
import shutil
import threading
from pathlib import Path
from typing import Any, Sequence

from ..target_tools.command_line import LISTS_INPUTS, CommandLine, Stage
from ..target_tools.flags import ARCH_OPTIONS, values
from ..worker.cache.builds import BuildCache
from ..worker.cache.inputs import Ticket
from ..worker.cache.unlisted import parts_of
from ..worker.protocol import CacheSpec, ContainerSpec, Step
from .call import Call, Ended
from .compilers import Compiler
from .probe import RELEVANT_VARIABLES, CompilerProbe, parse_probe
from .settings import Settings

_IN_KEY = re.compile(rf"{RELEVANT_VARIABLES}|LANG|LC_")
# Each of these writes a file that gpuci would not bring back, or does more than compile.
_WRITES_MORE = re.compile(
    r"--?(keep|save-temps|save-stats|time|run|coverage|serialize-diagnostics|Map|dependency-file)$"
    r"|-(MJ|gsplit-dwarf|aux-info|a[a-z]*l[a-z]*$|fdump|fopt-info|fcallgraph|fstack-usage)"
    r"|-+f(test-coverage|profile-arcs|(device-)?time-trace|save-optimization|diagnostics-format)"
)
# CMake's trials have names that differ each time.
_RANDOM_NAME = re.compile(r"cmTC_[0-9a-f]{5}|TryCompile-\w{6}")


class CompileCache:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._lock = settings, threading.Lock()
        self._cache = BuildCache(settings.run_folder, are_files_steady=False)
        self._probes: dict[str, CompilerProbe | None] = {}

    def entry_for(self, compiler: Compiler, is_trial: bool) -> Entry | None:
        """None if the call cannot be cached."""
        call, line, settings = compiler.call, compiler.line, self._settings
        outputs = _outputs(compiler, is_trial) if settings.cache_size else None
        if not outputs or _has_unlisted_inputs(line):
            return None
        if not (probe := self._probe(compiler)) or probe.has_hidden_inputs:
            return None
        links = line.stage is Stage.LINK
        if links and not probe.linker_lists_inputs:
            return None
        scratch = str(call.scratch)
        searched = probe.search_path(line.words, links=False)
        if links:
            searched += probe.search_path(line.words, links=True)
        facts = [settings.cache_key, settings.arch, probe.identity, _steady(call.folder)]
        spec = CacheSpec(
            key=" ".join(facts),
            tools=[
                shutil.which(each, path=call.env.get("PATH")) or each for each in probe.programs
            ],
            env="(?!)",  # the call's own variables count, and not the recorder's
            listings=[f"{scratch}/headers", f"{scratch}/linked"],
            search=searched,
            outputs=[call.path(outputs[0])],
            folder=scratch,
            limit=settings.cache_size,
            system=probe.include_path,
            preprocessed=compiler.preprocessed,
        )
        env = _relevant(call)
        # A variable may hold options too.
        words = [
            call.program,
            call.name,
            *map(_steady, line.words),
            *" ".join(env.values()).split(),
        ]
        step = Step([words], call.folder, 0, env, cache=spec, container=self._container)
        with self._lock:
            ticket = self._cache.ticket(step)
        return ticket and Entry(compiler, outputs[1:], ticket, self._cache, self._lock)

    @property
    def _container(self) -> ContainerSpec | None:
        """The cache only asks which folders are shared."""
        shared = self._settings.shared
        return ContainerSpec("", "", False, "", "", shared, (), (), None, None) if shared else None

    def _probe(self, compiler: Compiler) -> CompilerProbe | None:
        call, questions = compiler.call, compiler.probe_arguments()
        key = repr([call.program, call.name, questions, _relevant(call), call.env.get("PATH")])
        if key not in self._probes:
            english = {"LC_ALL": "C"}
            answers = [call.run(["--version"], english, tool) for tool in ("", "ld")]
            answers += [call.run(arguments, english) for arguments in questions]
            said = "".join(each.output + each.errors for each in answers)
            said = said.replace(self._settings.run_folder, "")
            self._probes[key] = parse_probe(call.program, said)
        return self._probes[key]


class Entry:
    """The cache's place for one call."""

    def __init__(
        self,
        compiler: Compiler,
        rules: Sequence[str],
        ticket: Ticket,
        cache: BuildCache,
        lock: threading.Lock,
    ) -> None:
        self._call, self._line, self._ticket = compiler.call, compiler.line, ticket
        self._cache, self._lock = cache, lock
        # The file, if any, in which the build has asked for the call's dependencies.
        self._rules = [Path(self._call.path(each)) for each in rules]
        self._headers, self._linked = ticket.spec.listings
        self._names = _RANDOM_NAME.findall(" ".join([self._call.folder, *self._line.words]))
        # gcc obeys the first, and clang the other two, in each of their passes.
        self.env = {"SUNPRO_DEPENDENCIES": self._headers, "CC_PRINT_HEADERS": "1"}
        self.env["CC_PRINT_HEADERS_FILE"] = self._headers
        # The linker lists the call's own temporary objects, which the cache must know as such.
        self.env["TMPDIR"] = ticket.spec.folder

    def listing_inputs(self, words: Sequence[str]) -> list[str]:
        """-MMD would leave out the system's headers."""
        words = ["-MD" if word == "-MMD" else word for word in words]
        if self._line.stage is Stage.LINK:
            words += ["-Xlinker", f"--dependency-file={self._linked}"]
        return words

    def restore(self) -> tuple[Ended, dict[str, Any]] | None:
        with self._lock:
            hit = self._cache.restore(self._ticket)
        if not hit:
            return None
        (kept,) = hit.events
        text = json.dumps(kept["result"])
        for old, new in zip(kept["names"], self._names):
            text = text.replace(old, new)
        output, errors, rules, record = json.loads(text)
        for path, rule in zip(self._rules, rules):
            path.write_bytes(os.fsencode(rule))
        return Ended(0, output, errors), record

    def keep(self, ended: Ended, record: dict[str, Any]) -> None:
        if not all(path.is_file() for path in self._rules):
            return
        # They may name files of this run, whose folder the next run will not have.
        run_folder = str(self._call.scratch.parents[1])
        rules = [_without_folder(os.fsdecode(x.read_bytes()), run_folder) for x in self._rules]
        for path in self._rules:  # asked for rules, gcc ignores its variable
            with open(self._headers, "ab") as listing:
                listing.write(b"\n" + path.read_bytes())
        kept = {"names": self._names, "result": [ended.output, ended.errors, rules, record]}
        with self._lock:
            self._cache.keep(self._ticket, [kept])


def _without_folder(rules: str, folder: str) -> str:
    return re.sub(rf"(?m)^{re.escape(folder)}/\S+:$|{re.escape(folder)}/\S+", "", rules)


def _has_unlisted_inputs(line: CommandLine) -> bool:
    """Standard input, the machine's GPU, or the libraries of a device link."""
    is_native = "native" in values(line.words, *ARCH_OPTIONS)
    return line.has("-") or is_native or line.stage is Stage.DEVICE_LINK


def _outputs(compiler: Compiler, is_trial: bool) -> list[str] | None:
    """What the call builds, then any file of dependencies. None if it may write anything else."""
    line, output = compiler.line, compiler.output
    if not output or not line.sources or output == "-" or output.startswith("/dev/"):
        return None
    parts = {part for word in line.words if word.startswith("-") for part in parts_of(word)}
    parts -= {"--keep"} if is_trial else set()  # CMake never looks at what it has nvcc keep
    # A listing that goes to another tool would take the place of gpuci's.
    passed_on = parts & {"-MD", "-MMD"} and not line.has(*LISTS_INPUTS)
    variables = {"DEPENDENCIES_OUTPUT", "SUNPRO_DEPENDENCIES", "CC_PRINT_HEADERS"}
    if passed_on or variables & compiler.call.env.keys() or any(map(_WRITES_MORE.match, parts)):
        return None
    if not line.has(*LISTS_INPUTS):
        return [output]
    if len(line.sources) > 1:
        return None
    return [output, line.value("-MF") or f"{os.path.splitext(output)[0]}.d"]


def _relevant(call: Call) -> dict[str, str]:
    return {name: value for name, value in sorted(call.env.items()) if _IN_KEY.match(name)}


def _steady(text: str) -> str:
    return _RANDOM_NAME.sub("<trial>", text)
