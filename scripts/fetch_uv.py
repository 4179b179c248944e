"""Save the uv that uv.lock pins at the given path.

Debian's and Ubuntu's Python comes without pip, so this needs the standard library alone.
"""

import hashlib
import io
import platform
import re
import sys
import urllib.request
import zipfile
from pathlib import Path

LOCK = Path(__file__).parent.parent / "uv.lock"


def main(destination: Path) -> None:
    system = "macosx" if sys.platform == "darwin" else "manylinux"
    wheel = rf'"(\S+/uv-[^"/]+{system}[^"/]+{platform.machine()}[^"/]*\.whl)", hash = "sha256:(\w+)'
    pinned = re.search(wheel, LOCK.read_text())
    if not pinned:
        sys.exit("uv.lock has no uv for this machine. Install uv, then try again.")
    url, digest = pinned.groups()
    try:
        with urllib.request.urlopen(url, timeout=120) as response:
            content = response.read()
    except OSError as error:
        sys.exit(f"Could not download {url}: {error}. Install uv, then try again.")
    if hashlib.sha256(content).hexdigest() != digest:
        sys.exit(f"{url} does not match the hash in uv.lock.")
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        (program,) = (name for name in archive.namelist() if name.endswith("/scripts/uv"))
        destination.parent.mkdir(exist_ok=True)
        destination.write_bytes(archive.read(program))
    destination.chmod(0o755)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
