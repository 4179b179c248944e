"""The command line. Each command imports what is heavy only when it runs."""

import atexit
import sys
from gc import freeze, set_threshold
from signal import SIGINT

from gpuci.cli.early_stop import no_stale_reports
from gpuci.errors import GpuciError
from gpuci.util.text import for_log, printable


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        # A program's output may hold characters that this terminal's encoding lacks.
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    # Imports make many objects and little garbage, and collecting at exit is time wasted.
    set_threshold(100_000)
    atexit.register(freeze)
    try:
        with no_stale_reports(sys.argv[1:]):
            from gpuci.cli.app import app

            app(prog_name="gpuci")
    except KeyboardInterrupt:
        sys.exit(128 + SIGINT)
    except (GpuciError, OSError) as error:
        sys.exit(
            "\n".join(f"error: {line}" for line in for_log(printable(str(error))).splitlines())
        )
