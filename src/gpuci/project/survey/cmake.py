"""CMake, and ctest."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from gpuci.archs import Language
from gpuci.project.survey import switches
from gpuci.project.survey.cmake_files import Command, read_commands
from gpuci.project.survey.files import Files, is_inside, join
from gpuci.project.survey.recipe import ARCH, ARCH_NUMBER, CORES, Recipe, Tests, command, quoted

FILES = ("CMakeLists.txt",)

_USES: dict[Language, re.Pattern[str]] = {
    "cuda": re.compile(
        r"^(project|enable_language)\(.*\bCUDA\b|^find_package\(CUDA|^cuda_|\.cu\b|\bLANGUAGE CUDA",
        re.MULTILINE,
    ),
    "hip": re.compile(
        r"^(project|enable_language)\(.*\bHIP\b|^find_package\((?i:hip|rocm)\b|^hip_|\.hip\b"
        r"|\bLANGUAGE HIP|hip::device|hipcc",
        re.MULTILINE,
    ),
}
_FINDS_HIP_COMPILER = re.compile(r"^(project|enable_language)\(.*\bHIP\b|^hip_add_", re.MULTILINE)
_NAMES_SOURCES: dict[Language, re.Pattern[str]] = {
    "cuda": re.compile(r"\.cu\b|\bLANGUAGE CUDA|^cuda_add_"),
    "hip": re.compile(r"\.(hip|cu)\b|\bLANGUAGE HIP|^hip_add_|hip::device"),
}
_OWN_ARCHS = re.compile(
    r"(?i:_ARCH|arch[= ]|gencode|generate-code|^cuda_add_|^find_package\((CUDA|Torch)\b)|sm_\d",
    re.MULTILINE,
)
_ADDS_TESTS = re.compile(r"(?:^|_)add_\w*tests?$|_discover_tests$|_test_add$")
_ENABLES_TESTS = re.compile(r"enable_testing\(|include\(CTest\)|rapids_test_init\(")
_DOWNLOADS = re.compile(r"fetchcontent_declare|externalproject_add|cpmaddpackage|\w+_cpm_\w+")
_FIXES_COMPILER = re.compile(r"set\(CMAKE_(CUDA|HIP)_COMPILER /")
_COMES_WITH_COMPILER = {"cuda", "cudatoolkit", "hip", "threads", "openmp", "git", "pkgconfig"}


class _Project:
    def __init__(self, commands: Sequence[Command]) -> None:
        self.commands = commands
        self.text = "\n".join(each.text for each in commands)
        # What -D can set, and its default.
        self.options = dict(reversed(list(_declared(commands))))
        assigned = {each.words[0] for each in commands if each.name == "set" and each.words}
        tested = {name for each in commands for name in each.guards}
        tested |= {name for name, _ in _comparisons(commands)}
        # A project may also test a variable that it never declares.
        self.undeclared = {
            name
            for name in tested - assigned - set(self.options)
            if not name.startswith(("CMAKE_", "_")) and name != "HIP_PLATFORM"
        }

    def for_language(self, language: Language) -> dict[str, str]:
        """The options that switch the language on, and the other vendor's off."""
        settings = {}
        for name in (*self.options, *sorted(self.undeclared)):
            default = self.options.get(name, "")
            is_switch = switches.is_off(default) or default.startswith("$")
            if switches.switches_on(name, language) and is_switch:
                settings[name] = "ON"
            elif switches.switches_on(name, switches.other(language)) and switches.is_on(default):
                settings |= {} if "GPU" in name.upper() else {name: "OFF"}
        # A choice that lies under any other condition may belong to a part that is not built.
        switched_on = {
            name for name, value in (self.options | settings).items() if switches.is_on(value)
        }
        sure = (
            each
            for each in self.commands
            if not each.is_conditional or (each.guards and each.guards <= switched_on)
        )
        return settings | self.choices(language, sure)

    def choices(self, language: Language, commands: Iterable[Command]) -> dict[str, str]:
        """The options with several values, such as BACKEND, of which one names the language."""
        settings: dict[str, str] = {}
        for name, value in _comparisons(commands):
            is_option = name in self.options or name in self.undeclared
            if is_option and switches.chooses(value, language):
                default = self.options.get(name, "").strip("${}")
                settings |= {} if switches.chooses(default, language) else {name: value}
        return settings

    def blocking(self, each: Command, settings: dict[str, str]) -> frozenset[str]:
        """The options that keep CMake from this command."""
        values = {name: "" for name in self.undeclared if switches.switches_tests_on(name)}
        values |= self.options | settings
        return frozenset(name for name in each.guards if switches.is_off(values.get(name, "ON")))

    def to_reach(self, wanted: Sequence[Command], settings: dict[str, str]) -> dict[str, str]:
        """The fewest options that let CMake reach one of these commands."""
        ways = {self.blocking(each, settings) for each in wanted}
        ways = {way for way in ways if not way.intersection(settings)}

        def cost(way: frozenset[str]) -> tuple[int, int, list[str]]:
            return len(way), -sum(map(switches.switches_tests_on, way)), sorted(way)

        return dict.fromkeys(sorted(min(ways, key=cost, default=())), "ON")

    def reached(self, settings: dict[str, str]) -> list[Command]:
        blocked = {each.guards: each for each in self.commands}
        is_open = {guards: not self.blocking(each, settings) for guards, each in blocked.items()}
        return [each for each in self.commands if is_open[each.guards]]


def _comparisons(commands: Iterable[Command]) -> Iterator[tuple[str, str]]:
    """Variables, and values that they may have."""
    for each in commands:
        if each.name.endswith("if"):
            yield from re.findall(r"\b(\w+)\}? (?:STREQUAL|MATCHES) (\w+)[ )]", each.text, re.ASCII)
        elif offer := re.match(r"set_property\(CACHE (\w+) PROPERTY STRINGS (.*)\)", each.text):
            yield from ((offer[1], value) for value in re.findall(r"\w+", offer[2]))


def recipes(files: Files, folder: str) -> Iterator[Recipe]:
    project = _Project(read_commands(files, folder))
    for language in ("cuda", "hip"):
        if _USES[language].search(project.text):
            yield _recipe(files, folder, project, language)


def _recipe(files: Files, folder: str, project: _Project, language: Language) -> Recipe:
    settings = project.for_language(language)
    sources = _sources(files, project, language)
    settings |= project.to_reach(sources, settings)
    notes = [f"Guessed that the kernels need {_listed(settings)}."] if settings else []
    choices = project.choices(language, project.commands)
    if unsure := {name: value for name, value in choices.items() if name not in settings}:
        notes.append(f"Some parts of the project may also need {_listed(unsure)}.")

    quick = _without_tests(project, sources, settings)
    if quick:
        notes.append(f"{_listed(quick)} leaves out the tests, and any kernel that only they use.")
    reached = project.reached(settings | quick)
    if any(_DOWNLOADS.fullmatch(each.name) for each in reached):
        notes.append("CMake may download other projects, so the build needs the network.")

    if any(_FIXES_COMPILER.match(each.text) and not each.is_conditional for each in reached):
        notes.append("CMakeLists.txt fixes the compiler's path. Remove that line to use gpuci's.")

    taken = {path.partition("/")[0].lower() for path in files.every}
    build = "gpuci-build" if "build" in taken else "build"
    flags = ["-DCMAKE_BUILD_TYPE=Release", *_flags(project, language, settings | quick)]
    flags += _arch_flags(project, language)
    return Recipe(
        system="built with CMake",
        file=join(folder, FILES[0]),
        language=language,
        run=_commands(folder, build, flags),
        text=project.text,
        replace_archs=language == "hip" or bool(_OWN_ARCHS.search(project.text)),
        has_switch=bool(set(project.for_language(language).values()) - {"OFF"}),
        notes=notes,
        needs=list(_packages(reached)),
        tests=_tests(files, folder, project, language, settings),
    )


def _declared(commands: Sequence[Command]) -> Iterator[tuple[str, str]]:
    for before, each in pairwise([*commands[:1], *commands]):
        name, *rest = each.words or [""]
        if each.text == "include(CTest)":
            yield "BUILD_TESTING", "ON"
        elif not re.fullmatch(r"\w+", name, re.ASCII):
            continue
        elif each.name.endswith("option"):  # projects wrap `option` in macros of their own
            yield name, rest[1] if len(rest) > 1 else "OFF"
        elif each.name == "set" and "CACHE" in rest and not {"INTERNAL", "FORCE"} & set(rest):
            yield name, "" if rest[0] == "CACHE" else rest[0]
        elif each.name == "set" and rest and before.text == f"if(NOT DEFINED {name})":
            yield name, rest[0]


def _sources(files: Files, project: _Project, language: Language) -> list[Command]:
    """The commands that bring in GPU code."""
    commands = [each for each in project.commands if not each.is_in_function]
    named = [each for each in commands if _NAMES_SOURCES[language].search(each.text)]
    folders = {posixpath.dirname(path) for path in files.gpu_sources}
    targets = (each for each in commands if re.search("add_(library|executable)$", each.name))
    return [each for each in named if each.name not in ("if", "message")] or [
        each for each in targets if each.folder in folders
    ]


def _without_tests(
    project: _Project, sources: Sequence[Command], settings: dict[str, str]
) -> dict[str, str]:
    """A build is quicker without its tests, which often download their framework too."""
    used = {name for each in project.commands for name in each.guards}
    names = (name for name in project.options if switches.switches_tests_on(name) and name in used)
    off = {name: "OFF" for name in names if not switches.is_off(project.options[name])}
    # The top folder may list its tests' sources before it tests the option.
    top = project.commands[0].folder
    compiling = (each for each in sources if "add_" in each.name or each.folder != top)
    has_others = any(not project.blocking(each, settings | off) for each in compiling)
    return off if has_others and not set(off).intersection(settings) else {}


def _flags(project: _Project, language: Language, settings: dict[str, str]) -> list[str]:
    flags = [f"-D{name}={value}" for name, value in settings.items()]
    if language == "hip" and not _FINDS_HIP_COMPILER.search(project.text):
        flags.append("-DCMAKE_CXX_COMPILER=hipcc")
    if re.search(r"^cmake_minimum_required\(VERSION (2\.|3\.[0-4]\b)", project.text, re.MULTILINE):
        flags.append("-DCMAKE_POLICY_VERSION_MINIMUM=3.5")  # CMake 4 refuses older projects
    return flags


def _arch_flags(project: _Project, language: Language) -> list[str]:
    """Without these, a project may look for a GPU. It can do so before CMake reads CUDAARCHS."""
    if language == "cuda":
        is_read = "CMAKE_CUDA_ARCHITECTURES" in project.text
        return [f"-DCMAKE_CUDA_ARCHITECTURES={ARCH_NUMBER}"] if is_read else []
    if _FINDS_HIP_COMPILER.search(project.text) and "GPU_TARGETS" not in project.text:
        return [f"-DCMAKE_HIP_ARCHITECTURES={ARCH}"]
    names = re.findall(r"\b(?:AMD)?GPU_TARGETS\b|CMAKE_HIP_ARCHITECTURES", project.text)
    return [f"-D{name}={ARCH}" for name in sorted(set(names)) or ["GPU_TARGETS"]]


def _commands(folder: str, build: str, flags: Sequence[str]) -> list[str]:
    source = f"-S {quoted(folder)}" if folder else ""
    return [command("cmake", source, f"-B {build}", *flags), f"cmake --build {build} -j {CORES}"]


def _packages(commands: Sequence[Command]) -> Iterator[str]:
    for each in commands:
        if each.name == "find_package" and "REQUIRED" in each.words[1:] and not each.is_conditional:
            name = each.words[0]
            if re.fullmatch(r"[\w+-]+", name) and name.lower() not in _COMES_WITH_COMPILER:
                yield name


def _tests(
    files: Files, folder: str, project: _Project, language: Language, settings: dict[str, str]
) -> Tests | None:
    enabling = [each for each in project.commands if _ENABLES_TESTS.match(each.text)]
    added = [each for each in project.commands if enabling and _ADDS_TESTS.search(each.name)]
    programs = [each for each in project.commands if _is_test_program(each, folder)]
    if not added and not programs:
        return None
    # A macro adds its tests where it is called, and that is usually where the programs are.
    more = project.to_reach(programs, settings)
    more |= project.to_reach(added, settings | more)
    more |= project.to_reach(enabling if added else [], settings | more)
    guards = {name for each in (*added, *programs) for name in each.guards}
    for name, default in project.options.items():
        if name in guards and switches.switches_tests_on(name) and default.startswith("$"):
            more[name] = "ON"
    notes = [f"Guessed that the tests need {_listed(more)}."] if more else []

    # The suite names no build type, since Release would remove the tests' asserts.
    flags = _flags(project, language, settings | more)
    flags += _arch_flags(project, language) if language == "cuda" else []
    build = "$GPUCI_PREFIX/" + re.sub(r"[^\w-]+", "-", f"{folder}-build").strip("-")
    setup = _commands(folder, f'"{build}"', flags)
    if added:
        first = min((each.folder for each in enabling), key=len)
        below = posixpath.relpath(first or ".", folder or ".") if is_inside(first, [folder]) else ""
        return Tests("ctest", setup, {"ctest": join(build, below)}, notes)
    notes.append("CMake adds no test, so this runs each program that has `test` in its path.")
    find = "find . -type f -perm -u+x -ipath '*test*' ! -path '*/CMakeFiles/*' ! -name '*.so*'"
    keys = {"items_from": f'cd "{build}"\n{find} | cut -c 3-', "run": f'"{build}/$GPUCI_ITEM"'}
    return Tests("the test programs", setup, dict(keys), notes)


def _is_test_program(each: Command, top: str) -> bool:
    if not each.name.endswith("add_executable") or not each.words:
        return False
    path = f"{each.folder.removeprefix(top)}/{each.words[0]}"
    return bool(re.search(r"(?:\b|_|unit|g)test(?:s|ing)?(?:\b|_)", path, re.IGNORECASE))


def _listed(settings: dict[str, str]) -> str:
    return " and ".join(f"{name}={value}" for name, value in settings.items())
