"""Python packages that compile kernels, as PyTorch extensions do, and pytest."""

import contextlib
import posixpath
import re
import shlex
import tomllib
from collections.abc import Iterator
from dataclasses import replace

from gpuci.project.survey import cmake, switches
from gpuci.project.survey.files import Files, is_inside, join
from gpuci.project.survey.recipe import Recipe, Tests, command, inside, without_comments

FILES = ("setup.py", "pyproject.toml")

_OWN_ARCHS = re.compile(r"gencode|generate-code|-arch\b|gpu-architecture|TORCH_CUDA_ARCH_LIST")
_DRIVES_CMAKE = re.compile(r"cmake|skbuild|scikit.build", re.IGNORECASE)
_NEEDS_PYTHON = re.compile(r"^find_package\((Torch|pybind11|nanobind)\b|SKBUILD", re.MULTILINE)
_DEFAULT_OF_VARIABLE = re.compile(
    r"""(?:getenv|environ\.get)\(\s*["'](\w+)["'](?:,\s*["'](\w*))?"""
)
_TEST_FILE = re.compile(r"(?:^|/)(?:test_[^/]*|[^/]*_test|tests?)\.py$")
_HOLDS_TESTS = re.compile(r"^\s*(?:async )?def test", re.MULTILINE)
_NOT_TESTS = re.compile(r"(?:^|/)(?:docs?|examples?|samples?|bench\w*|scripts|tools)/")
_PIP = "python3 -m pip install --no-build-isolation --no-deps"
_LIBRARY = "$GPUCI_PREFIX/lib"
_MOST_READ, _MOST_PLACES = 200, 5


def recipes(files: Files, folder: str) -> Iterator[Recipe]:
    setup = without_comments(files.read(join(folder, "setup.py")))
    # A long setup.py keeps some of its work in modules beside it.
    modules = re.findall(r"^from ([\w.]+) import", setup, re.MULTILINE)
    helpers = (files.read(join(folder, f"{name.replace('.', '/')}.py")) for name in modules)
    text = "\n".join([setup, *map(without_comments, helpers)])
    if "CUDAExtension" in text:
        yield _setuptools(files, folder, text, is_torch=True)
    elif _DRIVES_CMAKE.search(text + files.read(join(folder, "pyproject.toml"))):
        # Any other CMake project builds by itself, with no Python in the way.
        for recipe in cmake.recipes(files, folder):
            if _NEEDS_PYTHON.search(recipe.text) and recipe.language == "cuda":
                yield _pip(files, folder, recipe)
    elif re.search(r"nvcc\b", text) and re.search(r"\.cu\b", text):
        yield _setuptools(files, folder, text, is_torch=False)


def _setuptools(files: Files, folder: str, text: str, *, is_torch: bool) -> Recipe:
    defaults = dict(_DEFAULT_OF_VARIABLE.findall(text))
    env = {
        name: "1"
        for name, default in defaults.items()
        if switches.switches_on(name, "cuda") and switches.is_off(default)
        if not name.endswith(("NVCC", "FORCE_CUDA", "ONLY_CUDA"))
    }
    setup = command(
        'python3 setup.py egg_info -e "$GPUCI_PREFIX"',
        'build -b "$GPUCI_PREFIX/build"',
        f'--build-lib "{_LIBRARY}"',
    )
    return Recipe(
        system=f"in a {'PyTorch' if is_torch else 'Python'} extension",
        file=join(folder, "setup.py"),
        language="cuda",
        run=inside(folder, ["python3 setup.py build_ext"]),
        text=text,
        replace_archs=not is_torch or bool(_OWN_ARCHS.search(text)),
        env=env,
        notes=[f"Guessed that the kernels need {' and '.join(env)}."] if env else [],
        needs=["torch"] if is_torch or "torch" in text else [],
        tests=_built_tests(files, folder, inside(folder, [setup])),
    )


def _pip(files: Files, folder: str, built: Recipe) -> Recipe:
    options = re.findall(r"-D(?!CMAKE_)\w+=\w+", built.run[0])
    uses_torch = re.search(r"^find_package\(Torch", built.text, re.MULTILINE)
    return replace(
        built,
        system="in a Python package that CMake builds",
        file=files.first(folder, *FILES) or built.file,
        run=inside(folder, [f"{_PIP} --verbose --target gpuci-build ."]),
        replace_archs=True,
        env={"CMAKE_ARGS": " ".join(options)} if options else {},
        notes=[*built.notes, "pip fetches nothing, so install what the build requires first."],
        needs=["torch"] if uses_torch else [],
        tests=_built_tests(files, folder, inside(folder, [f'{_PIP} --target "{_LIBRARY}" .'])),
    )


def _built_tests(files: Files, folder: str, setup: list[str]) -> Tests | None:
    if not (places := test_places(files, folder) or test_places(files, "")):
        return None
    # Without these options, the tree's own package would hide the one that was built.
    arguments = f"{shlex.join(places)} -o pythonpath={_LIBRARY} --import-mode=append"
    return Tests("pytest", setup, {"pytest": arguments})


def plain_tests(files: Files) -> Tests | None:
    if not (places := test_places(files, "")):
        return None
    notes = ["This uses the Python on the PATH. Have `setup` activate or install what it lacks."]
    return Tests("pytest", [], {"pytest": shlex.join(places)}, notes)


def test_places(files: Files, folder: str) -> list[str]:
    """The folders and files to give to pytest."""
    if configured := _configured_places(files, folder):
        return configured
    named = [path for path in files.under(folder, ".py") if _TEST_FILE.search(path)]
    named = [path for path in named if not _NOT_TESTS.search(path.removeprefix(folder))]
    found = [path for path in named[:_MOST_READ] if _HOLDS_TESTS.search(files.read(path))]
    places = list[str]()
    for path in found:
        # pytest would not find test.py by itself, nor should it search the whole project.
        in_folder = re.match(r"(?:.*?/)??(?:tests?|testing)(?=/)", path)
        is_found = "_" in posixpath.basename(path)
        if not (is_found and is_inside(path, places)):
            places.append(in_folder[0] if in_folder and is_found else path)
    if len(places) > _MOST_PLACES:
        places = [posixpath.commonpath(places) or "."]
    return [f"./{place}" if place.startswith("-") else place for place in places]


def _configured_places(files: Files, folder: str) -> list[str]:
    listed: object = None
    with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        settings = tomllib.loads(files.read(join(folder, "pyproject.toml")))["tool"]["pytest"]
        listed = settings.get("ini_options", settings)["testpaths"]
    for name in ("pytest.ini", "tox.ini", "setup.cfg"):
        found = re.search(r"^testpaths *=(.*(?:\n[ \t]+.*)*)", files.read(join(folder, name)), re.M)
        listed = listed or (found[1] if found else [])
    names = listed.split() if isinstance(listed, str) else listed
    paths = [join(folder, str(name)) for name in names] if isinstance(names, list) else []
    return [path for path in paths if path and files.under(path, ".py")]
