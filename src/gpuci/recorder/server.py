"""Waits for the build's compilers, and serves each in a thread of its own."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import socket
import sys
import tempfile
import threading
import traceback
from pathlib import Path

from .built_files import backdate
from .call import Call, Ended
from .compile import Recorder
from .settings import Settings

_POLL_SECONDS = 0.5


def main() -> None:
    """Returns once it is listening, and goes on in the background."""
    settings = Settings(**json.loads(sys.argv[1]))
    backdate(settings.tree)
    os.chdir(settings.folder)
    Path("started").touch()
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("socket")
        listener.listen(socket.SOMAXCONN)
        if os.fork():
            os._exit(0)
        silence = os.open(os.devnull, os.O_WRONLY)
        for stream in (sys.stdout, sys.stderr):
            os.dup2(silence, stream.fileno())
        listener.settimeout(_POLL_SECONDS)
        recorder = Recorder(settings)
        while os.path.exists("socket"):
            with contextlib.suppress(socket.timeout):
                arguments = listener.accept()[0], recorder, settings
                threading.Thread(target=_serve, args=arguments, daemon=True).start()


def _serve(connection: socket.socket, recorder: Recorder, settings: Settings) -> None:
    with connection, contextlib.suppress(ConnectionError):  # the build has killed that compiler
        call = Call(connection, Path(tempfile.mkdtemp(prefix="call-", dir=settings.folder)))
        try:
            recorder.serve(call)
        except ConnectionError:
            raise
        except Exception:
            # A build may go on after a failed compile, so the job must hear of this too.
            problem = traceback.format_exc()
            Path(settings.folder, "crash").write_text(problem, "utf-8", "replace")
            call.exit(Ended(1, "", problem))
        finally:
            shutil.rmtree(call.scratch, ignore_errors=True)
