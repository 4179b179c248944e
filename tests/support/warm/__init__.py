"""Runs gpuci's command in a fork of a Python that has already imported it.

Imports are most of the time that a short command takes. A fork cannot show a fault in their order,
or in the interpreter's shutdown. Tests that start the command cold can, and GPUCI_TEST_COLD=1
starts every command cold.
"""

import subprocess
import sys
from pathlib import Path

_HERE = Path(__file__).parent
# Python and the libraries read these as they load.
_READ_AT_START = ("LANG", "LC_", "LD_", "PYTHON", "TZ")
_SERVER_ENV = {"LANG": "C.UTF-8"}


class WarmPython:
    def __init__(self, socket):
        self.command = [sys.executable, "-IS", _HERE / "caller.py", socket]
        self._server = subprocess.Popen(
            [sys.executable, "-P", _HERE / "server.py", socket],
            # Python sets up its streams by what they are at the start, and a command's are pipes.
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=_SERVER_ENV,
        )
        assert self._server.stdout.readline(), self._server.communicate()

    def suits(self, env):
        return {name: env[name] for name in env if name.startswith(_READ_AT_START)} == _SERVER_ENV

    def close(self):
        self._server.communicate()
