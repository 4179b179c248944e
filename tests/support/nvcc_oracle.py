"""Asks the real nvcc about many small programs at once."""

import re
import subprocess


def joined(programs):
    """One file, in which each program has a namespace and a file name of its own."""
    includes = {line for text in programs.values() for line in re.findall("#include.*\n", text)}
    return "".join(sorted(includes)) + "".join(
        f'namespace case_{name}_ {{\n#line 1 "{name}.cu"\n{re.sub("#include.*", "", text)}\n}}\n'
        for name, text in programs.items()
    )


def refusals(nvcc, folder, programs, flags=()):
    """nvcc's first error for each program that it refuses.

    Each of its stages stops the build, so the programs that are left are tried again.
    """
    found = {}
    while left := {name: text for name, text in programs.items() if name not in found}:
        (folder / "all.cu").write_text(joined(left) + "int main() {}\n")
        command = [nvcc, "-w", "-arch=sm_80", *flags, "all.cu", "-o", "all"]
        built = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if built.returncode == 0:
            break
        errors = re.findall(r".*(?:error|Error|fatal|in function).*", built.stdout + built.stderr)
        blamed = {
            name: error
            for error in reversed(errors)
            for name in left
            if re.search(rf"^{name}\.cu\b|case_{name}_(?![a-z])", error)
        }
        assert blamed, built.stderr
        found |= blamed
    return found
