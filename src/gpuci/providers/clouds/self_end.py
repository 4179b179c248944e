"""Runs on a machine whose time is up, and ends it with the machine's own key.

Its arguments: the key's variable, the address to DELETE, and any to stop it by if that is refused.
"""

import contextlib
import os
import sys
import time
from urllib.request import Request, urlopen


def main(variable: str, address: str, stop_address: str = "") -> None:
    headers = {
        "Authorization": "Bearer " + os.environ[variable],
        "Content-Type": "application/json",
        "User-Agent": "gpuci",
    }
    requests = [Request(address, headers=headers, method="DELETE")]
    if stop_address:
        requests.append(Request(stop_address, b'{"action": "stop"}', headers))
    while True:
        for request in requests:
            with contextlib.suppress(OSError), urlopen(request, timeout=60):
                return
        time.sleep(60)


if __name__ == "__main__":
    main(*sys.argv[1:])
