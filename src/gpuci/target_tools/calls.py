"""Lists the functions in PTX or in AMD's assembly, and what each one calls.

Compilers print figures for one function at a time. Only the calls show which belong to a kernel.
"""

from __future__ import annotations

import json
import math
import re
import sys
from pathlib import Path
from typing import Any

_PTX_FUNCTION = re.compile(
    r"^[ \t]*(?:\.(?:visible|weak|extern)\s+)*\.(?P<kind>entry|func)\s*"
    r"(?:\.attribute\(.*\)\s*)?(?:\([^)]*\)\s*)?(?P<name>[\w$]+)"
    r"(?P<head>(?:\.pragma[^;]*;|[^{;])*)(?P<end>[{;])",
    re.MULTILINE,
)
_PTX_CALL = re.compile(r"\bcall(?:\.uni)?(?:\s*\([^)]*\)\s*,\s*|\s+)([%\w$]+)")
_PTX_ADDRESS = re.compile(r"\bmov\.[ub]\d\d\s+\S+\s*,\s*([\w$]+)\s*;|=([^;]*);")
_PTX_BOUNDS = re.compile(r"\.(?:max|req)ntid\s+(\d[\d, ]*)")
_AMD_FUNCTION = re.compile(r"^\s*\.type\s+(\S+),@function", re.MULTILINE)
_ELF_RELOCATABLE = b"\x01\x00"


def from_ptx(text: str) -> dict[str, Any]:
    text = re.sub(r"^[ \t]*\.file.*|//.*", "", text, flags=re.MULTILINE)
    heads = list(_PTX_FUNCTION.finditer(text))
    declared = {head["name"] for head in heads if head["kind"] == "func"}
    functions = {}
    for head, end in zip(heads, [*(each.start() for each in heads[1:]), len(text)]):
        if head["end"] == ";":
            continue
        body, bounds = text[head.end() : end], _PTX_BOUNDS.search(head["head"])
        called = set(_PTX_CALL.findall(body))
        functions[head["name"]] = {
            "is_kernel": head["kind"] == "entry",
            "block_size": bounds and math.prod(map(int, bounds[1].split(","))),
            "calls": sorted(called & declared),
            "calls_pointer": bool(called - declared),
            "allocates": "alloca.u" in body,
        }
    addresses = " ".join(map("".join, _PTX_ADDRESS.findall(text)))
    pointed_to = declared.intersection(re.findall(r"[\w$]+", addresses))
    return {"functions": functions, "pointed_to": sorted(pointed_to)}


def from_amd(text: str) -> dict[str, Any]:
    _, *parts = _AMD_FUNCTION.split(text)
    bodies = dict(zip(parts[::2], parts[1::2]))
    functions = {}
    for name, body in bodies.items():
        called = bodies.keys() & re.findall(r"([\w.$]+)@(?:gotpc|rel|abs)", body)
        functions[name] = {
            "calls": sorted(called),
            "calls_pointer": not called and bool(re.search(r"\bs_swap_?pc", body)),
            "spill_bytes": sum(map(int, re.findall(r"; (\d+)-byte (?:Folded )?Spill", body))),
        }
    return {"functions": functions}


def from_kept_files(stem: str, arch: int) -> dict[str, Any]:
    """Reads what `nvcc --keep` left. Of several PTX files, the GPU uses the newest it can run."""
    folder, name = Path(stem).parent, re.escape(Path(stem).name)
    kept = [
        path
        for path in folder.iterdir()
        if re.fullmatch(rf"{name}(\.(compute|sm|lto)_\w+)*\.(ptx|cubin|ltoir)", path.name)
    ]
    texts = [path.read_text("latin-1") for path in kept if path.suffix == ".ptx"]
    suited = [text for text in texts if _target(text)[0] <= arch] or texts
    relocatable = any(
        path.suffix == ".ltoir" or path.read_bytes()[16:18] == _ELF_RELOCATABLE for path in kept
    )
    return {**from_ptx(max(suited, key=_target, default="")), "is_relocatable": relocatable}


def _target(ptx: str) -> tuple[int, int]:
    """Its number, and how specific its variant is."""
    found = re.search(r"^\.target sm_(\d+)([af]?)", ptx, re.MULTILINE)
    return (int(found[1]), ["", "f", "a"].index(found[2])) if found else (0, 0)


def main() -> None:
    """Takes OUTPUT ASSEMBLY for AMD, or OUTPUT STEM ARCH for NVIDIA."""
    output, path, *arch = sys.argv[1:]
    if arch:
        listing = from_kept_files(path, int(arch[0]))
    else:
        listing = from_amd(Path(path).read_text("latin-1"))
    Path(output).write_text(json.dumps(listing))
