"""What the survey learns from one build system, in one folder, for one vendor."""

import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field

from gpuci.archs import Language
from gpuci.config.starter import Value

CORES = '"$GPUCI_CORES"'
ARCH = '"$GPUCI_ARCH"'
ARCH_NUMBER = '"${GPUCI_ARCH#sm_}"'
# Only a `builds` job and the cpu target are sure to have these variables.
TOOLKITS: dict[Language, tuple[str, str]] = {
    "cuda": ("CUDA_HOME", "/usr/local/cuda"),
    "hip": ("ROCM_PATH", "/opt/rocm"),
}
_WIDTH = 90


@dataclass
class Tests:
    # Such as `ctest`, for the summary.
    tool: str
    setup: list[str]
    # The suite's keys that say what to run.
    keys: dict[str, Value]
    notes: list[str] = field(default_factory=list)


@dataclass
class Recipe:
    # For the summary, such as "built with CMake".
    system: str
    file: str
    language: Language
    run: list[str]
    # The build files' text, without comments.
    text: str
    # Whether the build must be made to use the job's architecture.
    replace_archs: bool = True
    # Whether an option of the build chooses this vendor.
    has_switch: bool = False
    env: dict[str, str] = field(default_factory=dict)
    # What was guessed, in sentences for the config's comments.
    notes: list[str] = field(default_factory=list)
    # The packages that the build requires.
    needs: list[str] = field(default_factory=list)
    tests: Tests | None = None


def command(*words: str) -> str:
    """Joins words that are already quoted, and continues a long line on the next."""
    lines = [words[0]]
    for word in filter(None, words[1:]):
        if len(lines[-1]) + len(word) < _WIDTH:
            lines[-1] += f" {word}"
        else:
            lines.append(f"  {word}")
    return " \\\n".join(lines)


def quoted(path: str) -> str:
    return shlex.quote(f"./{path}" if path.startswith("-") else path or ".")


def inside(folder: str, commands: Iterable[str]) -> list[str]:
    return [f"cd {quoted(folder)}", *commands] if folder else list(commands)


def toolkit(language: Language, rest: str = "", *, in_suite: bool) -> str:
    variable, usual = TOOLKITS[language]
    return f'"${{{variable}:-{usual}}}{rest}"' if in_suite else f'"${variable}{rest}"'


def without_comments(text: str) -> str:
    return re.sub(r"(?:^|(?<=\s))(?:#|dnl\b).*", "", text, flags=re.MULTILINE)
