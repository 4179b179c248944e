"""Runs on a machine whose time is up, and ends it with the machine's own key.

Its arguments: the key's variable, then a method, an address and a body for each way to end it.
"""

import contextlib
import os
import sys
import time
from urllib.request import Request, urlopen


def main(variable: str, *ways: str) -> None:
    headers = {
        "Authorization": "Bearer " + os.environ[variable],
        "Content-Type": "application/json",
        "User-Agent": "gpuci",
    }
    # No reply is trusted, so every way is tried. A way that works ends this process too.
    while True:
        for start in range(0, len(ways), 3):
            method, address, body = ways[start : start + 3]
            request = Request(address, body.encode() or None, headers, method=method)
            with contextlib.suppress(Exception), urlopen(request, timeout=60) as reply:
                if b'"errors"' not in reply.read():  # GraphQL refuses with status 200
                    time.sleep(60)
        time.sleep(60)


if __name__ == "__main__":
    main(*sys.argv[1:])
