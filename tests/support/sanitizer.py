"""A stand-in for compute-sanitizer, and reports laid out as its manual describes."""

import textwrap

_OPTIONS = "tool log-file print-limit show-backtrace padding"
# It has the options of an old release. A run's case is $CASE, or else a bare launch's grid.
_SCRIPT = """
    [ "$1" = --help ] && printf '  --%s arg\\n' {options} && exit
    while [ "${{1#--}}" != "$1" ]; do
      case " {options} " in *" ${{1#--}} "*) ;; *) echo "unrecognised option $1"; exit 255 ;; esac
      case $1 in --tool) tool=$2 ;; --log-file) log=$2 ;; esac
      shift 2
    done
    name=${{CASE:-$4}}
    passes="$GPUCI_WARMUP_RUNS $GPUCI_BENCHMARK_RUNS"
    echo "$name $tool $CUDA_VISIBLE_DEVICES $passes" >>{folder}/runs
    cat {folder}/"$name-$tool" >"$log" 2>/dev/null || cat {folder}/clean-$tool >"$log"
    STANDIN_KERNEL_MS=7 exec "$@"
"""


def log(*reports, summary=None):
    """With no `summary`, it counts each report as an error."""
    summary = f"ERROR SUMMARY: {len(reports)} errors" if summary is None else summary
    text = "\n\n".join([*(textwrap.dedent(each).strip() for each in reports), summary])
    return "".join(f"========= {line}\n" for line in f"COMPUTE-SANITIZER\n{text}".split("\n"))


# As release 2026.1 words them.
_NO_CALL = "Error: Target application terminated before first instrumented API call"
NO_CUDA = log(summary=_NO_CALL)
NEVER_STARTED = log("Error: process didn't terminate successfully", summary=_NO_CALL)


def race_summary(errors, warnings):
    return f"RACECHECK SUMMARY: 1 hazard displayed ({errors} errors, {warnings} warnings)"


def overrun(where="fill(float *)+0x70 in /run/tree/k.cu:2", thread=8):
    return f"""
        Invalid __global__ write of size 4 bytes
            at {where}
            by thread ({thread},0,0) in block (31,0,0)
            Access to {0x7F0000000F80 + 4 * thread:#x} is out of bounds
            and is 1 bytes after the nearest allocation at 0x7f0000000000 of size 4,000 bytes
    """


def race(level="Error"):
    return f"""
        {level}: Race reported between Write access at fill(float *)+0x40 in k.cu:2
            and Read access at fill(float *)+0x80 in k.cu:3 [96 hazards]
    """


UNSET = """
    Uninitialized __global__ memory read of size 8 bytes
        at fill(float *)+0x20 in k.cu:3
        by thread (1,2,0) in block (0,0,0)
        Address 0x7f0000000010
"""


class StandInSanitizer:
    def __init__(self, project):
        self._folder = project.base / "sanitizer"
        self._folder.mkdir()
        project.script("compute-sanitizer", _SCRIPT.format(options=_OPTIONS, folder=self._folder))
        clean = dict.fromkeys(("memcheck", "initcheck", "synccheck"), log())
        self.reports("clean", racecheck=log(summary=race_summary(0, 0)), **clean)

    def reports(self, case, **logs):
        for tool, text in logs.items():
            (self._folder / f"{case}-{tool}").write_text(text)

    def runs(self, case):
        """The tool, its GPU, and the numbers of warm-up and timed passes."""
        rows = (line.split() for line in (self._folder / "runs").read_text().splitlines())
        return [row[1:] for row in rows if row[0] == case]
