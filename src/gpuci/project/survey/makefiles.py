"""Reads a Makefile's variables and rules, as if make took every branch."""

import posixpath
import re
from collections import defaultdict
from dataclasses import dataclass, field

from gpuci.project.survey.files import Files, join
from gpuci.project.survey.recipe import without_comments

_ASSIGNMENT = re.compile(r"\s*(?:(?:export|override)\s+)*(\w+)\s*([:?+!]*=)\s*(.*)", re.ASCII)
_RULE = re.compile(r"((?:\$\([^()]*\)|\$\{[^{}]*\}|[^:=\t])++)::?(?!=)([^;]*)(?:;(.*))?")
_DIRECTIVE = re.compile(r"\s*(?:ifn?eq|ifn?def|else|endif)\b")
_REFERENCE = re.compile(r"\$[({](\w+)[)}]")
_LONGEST, _DEEPEST, _MOST_FILES = 20_000, 6, 50


@dataclass
class Rule:
    needs: list[str] = field(default_factory=list)
    commands: list[str] = field(default_factory=list)


class Makefile:
    def __init__(self, files: Files, path: str) -> None:
        # Each variable's assignments, as operator and value.
        self.variables = defaultdict[str, list[tuple[str, str]]](list)
        self.rules = defaultdict[str, Rule](Rule)
        self.text = ""
        self._files, self._folder, self._seen = files, posixpath.dirname(path), set[str]()
        self._read(path)

    @property
    def default_goal(self) -> str | None:
        if named := re.findall(r"^\.DEFAULT_GOAL\s*:?=\s*(\S+)", self.text, re.MULTILINE):
            return self.expand(named[-1])
        return next((name for name in self.rules if "%" not in name and name[0] != "."), None)

    def expand(self, text: str) -> str:
        """A variable stands for all the values that it may have. An unknown one stays as it is."""
        room = _LONGEST  # a variable may well name itself

        def values(reference: re.Match[str]) -> str:
            nonlocal room
            if room < 0 or reference[1] not in self.variables:
                return reference[0]
            joined = " ".join(value for _, value in self.variables[reference[1]])
            room -= len(joined)
            return joined

        for _ in range(_DEEPEST):
            text = _REFERENCE.sub(values, text)
        return text

    def made_for(self, goal: str) -> list[str]:
        """The goal, and all that it needs."""
        found, seen = [goal], {goal}
        for name in found:
            needs = self.rules[name].needs if name in self.rules else []
            found += [each for each in dict.fromkeys(needs) if each not in seen]
            seen.update(needs)
        return found

    def commands_for(self, goal: str) -> list[str]:
        rules = (self.rules[name] for name in self.made_for(goal) if name in self.rules)
        return [line for rule in rules for line in rule.commands]

    def _read(self, path: str) -> None:
        if path in self._seen or len(self._seen) >= _MOST_FILES:
            return
        self._seen.add(path)
        text = without_comments(self._files.read(path).replace("\\\n", " "))
        self.text += f"{text}\n"
        current: list[Rule] = []
        for line in re.sub(r"(?ms)^define\b.*?(?:^endef|\Z)", "", text).splitlines():
            if _DIRECTIVE.match(line):
                continue
            if line.startswith("\t") and current:
                for rule in current:
                    rule.commands.append(line.strip())
            elif match := _ASSIGNMENT.match(line):
                self.variables[match[1]].append((match[2], match[3].strip()))
                current = []
            elif match := re.match(r"\s*[-s]?include\s+(.*)", line):
                for name in self.expand(match[1]).split():
                    self._read(join(self._folder, name))
            elif (match := _RULE.match(line)) and "=" not in re.sub(r"\$[({].*[)}]", "", match[2]):
                current = [self.rules[name] for name in self.expand(match[1]).split()]
                needs = self.expand(match[2]).replace("|", " ").split()
                for rule in current:
                    rule.needs += needs
                    rule.commands += [match[3].strip()] if match[3] else []
