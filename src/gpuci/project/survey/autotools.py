"""Autotools, or any other `configure` script that leaves a Makefile."""

import os
import re
from collections.abc import Iterator

from gpuci.archs import Language
from gpuci.project.survey import switches
from gpuci.project.survey.files import Files, join
from gpuci.project.survey.make import COMPILERS
from gpuci.project.survey.recipe import (
    ARCH,
    CORES,
    Recipe,
    Tests,
    command,
    inside,
    toolkit,
    without_comments,
)

FILES = ("configure.ac", "configure.in", "configure")

_BOOTSTRAPS = ("autogen.sh", "bootstrap.sh", "bootstrap")
_DECLARED = re.compile(r"AC_ARG_(ENABLE|WITH)\(\s*\[?([\w-]+)", re.ASCII)
_MENTIONED = re.compile(r"--(enable|with)-([\w-]+)", re.ASCII)
_HAS_TESTS = re.compile(r"^\s*(TESTS\s*\+?=|check(-local)?\s*:)", re.MULTILINE)
# A copy's files have new times, so make would look for the very automake that wrote them.
_NO_REGENERATING = "ACLOCAL=: AUTOCONF=: AUTOHEADER=: AUTOMAKE=:"
_MOST_FILES = 200


def recipes(files: Files, folder: str) -> Iterator[Recipe]:
    path = files.first(folder, *FILES)
    assert path
    others = files.under(folder, ".m4", ".am", "Makefile.in", "Makefile", ".mk")[:_MOST_FILES]
    script = without_comments("\n".join(files.read(each) for each in (path, *_macros(others))))
    text = f"{script}\n{without_comments(chr(10).join(map(files.read, others)))}"
    for language in ("cuda", "hip"):
        if others and COMPILERS[language].search(text):
            yield _recipe(files, folder, path, script, text, language)


def _macros(paths: list[str]) -> list[str]:
    return [path for path in paths if path.endswith(".m4")]


def _recipe(
    files: Files, folder: str, path: str, script: str, text: str, language: Language
) -> Recipe:
    is_generated = files.first(folder, "configure") is not None
    bootstrap = [] if is_generated else [_bootstrap(files, folder)]
    start = _start(files, folder, "configure") if is_generated else "./configure"
    frozen = _NO_REGENERATING if is_generated and files.first(folder, "Makefile.am") else ""

    def commands(*, in_suite: bool) -> list[str]:
        configure = command(start, *_options(script, language, in_suite))
        return inside(folder, [*bootstrap, configure, command("make", f"-j {CORES}", frozen)])

    tests = None
    if _HAS_TESTS.search(text):
        check = "\n".join(inside(folder, [command("make", frozen, "check")]))
        tests = Tests("`make check`", commands(in_suite=True), {"run": check})
    is_guess = any(_options(script, language, in_suite=False))
    return Recipe(
        system=f"built with {'Make' if path.endswith('configure') else 'autotools'}",
        file=path,
        language=language,
        run=commands(in_suite=False),
        text=text,
        has_switch=is_guess,
        notes=["Guessed at the options. `./configure --help` lists them all."] if is_guess else [],
        tests=tests,
    )


def _bootstrap(files: Files, folder: str) -> str:
    for name in _BOOTSTRAPS:
        if text := without_comments(files.read(join(folder, name))):
            if "NOCONFIGURE" in text:
                return f"NOCONFIGURE=1 {_start(files, folder, name)}"
            # It must not go on to configure, since it would do so without the options.
            if not re.search(r"^\s*(exec +)?\S*/configure\b", text, re.MULTILINE):
                return _start(files, folder, name)
    return "autoreconf -fi"


def _start(files: Files, folder: str, script: str) -> str:
    return f"./{script}" if os.access(files.folder / folder / script, os.X_OK) else f"sh {script}"


def _options(script: str, language: Language, in_suite: bool) -> Iterator[str]:
    found = _DECLARED.findall(script) or _MENTIONED.findall(script)
    for kind, name in dict.fromkeys((kind.lower(), name.replace("_", "-")) for kind, name in found):
        option = f"--{kind}-{name}"
        subject, _, last = name.rpartition("-")
        if kind == "with" and last in ("arch", "target", "targets") and language == "hip":
            if not in_suite and subject in ("rocm", "hip", "gpu", "amdgpu", "offload"):
                yield f"{option}={ARCH}"
        elif last in ("path", "dir", "prefix", "home") and switches.switches_on(subject, language):
            yield f"{option}={toolkit(language, in_suite=in_suite)}"
        elif not subject and switches.switches_on(name, language):
            takes_path = kind == "with" and re.search(rf"{option}(\[|@<:@)*=", script)
            yield f"{option}={toolkit(language, in_suite=in_suite)}" if takes_path else option
    for name in dict.fromkeys(re.findall(r"AC_ARG_VAR\(\s*\[?(\w+)", script, re.ASCII)):
        place = re.fullmatch(r"([A-Z]+)(_H|_INC(?:LUDE)?)?_(?:HOME|PATH|DIR|ROOT)", name)
        if place and switches.switches_on(place[1], language):
            rest = {None: "", "_H": f"/include/{place[1].lower()}.h"}.get(place[2], "/include")
            yield f"{name}={toolkit(language, rest, in_suite=in_suite)}"
