"""The names that projects give to their options, which are much alike in every build system."""

import re

from gpuci.archs import Language

_VERBS = {"ENABLE", "ENABLED", "USE", "WITH", "BUILD", "COMPILE", "SUPPORT", "BACKEND", "HAVE"}
_SUBJECTS: dict[Language, set[str]] = {
    "cuda": {"CUDA", "GPU", "NVCC", "NVIDIA"},
    "hip": {"HIP", "ROCM", "HIPCC"},
}
# With one of these, a name such as NO_CUDA or STATIC_CUDA does not switch CUDA on.
_QUALIFIERS = re.compile(
    "NO|NON|DISABLE|WITHOUT|SKIP|STATIC|SHARED|DEBUG|CLANG|SYCL|MULTI|LINK|FAKE|CPU|HOST|IS|HAS"
)
_TESTS = re.compile(r"(?:^|_)(?:UNIT_?|G)?TEST(?:S|ING)?(?:_ENABLED?)?$", re.IGNORECASE)
_ON = {"1", "ON", "YES", "TRUE", "Y"}
_OFF = {"", "0", "OFF", "NO", "FALSE", "N"}


def switches_on(name: str, language: Language) -> bool:
    """As USE_CUDA, MYLIB_WITH_HIP and GPU do, and CUDA_FAST_MATH does not."""
    words = re.split("[_-]", name.upper())
    if any(map(_QUALIFIERS.fullmatch, words)):
        return False
    while words and words[-1] in _VERBS:
        words.pop()
    if not words or words.pop() not in _SUBJECTS[language]:
        return False
    return len(words) <= 1 or words[-1] in _VERBS


def chooses(value: str, language: Language) -> bool:
    """Whether an option with several values, such as BACKEND, takes this one for the language."""
    return value.rpartition("_")[2].upper() in {*_SUBJECTS[language], language == "hip" and "AMD"}


def switches_tests_on(name: str) -> bool:
    return bool(_TESTS.search(name)) and not any(map(_QUALIFIERS.fullmatch, name.split("_")))


def is_on(value: str) -> bool:
    return value.upper() in _ON


def is_off(value: str) -> bool:
    return value.upper() in _OFF


def other(language: Language) -> Language:
    return "hip" if language == "cuda" else "cuda"
