"""Makes a folder fit for upload-artifact, which fails if any file's name has certain marks."""

import itertools
import os
import re
from pathlib import Path

# The range stands for bytes that are not UTF-8, which Node cannot name.
_REFUSED = re.compile('[":<>|*?\r\n\udc80-\udcff]')
_NAME_BYTES = 255


def rename_refused(folder: Path) -> int:
    """Returns how many files and folders it renamed. No file is overwritten."""
    refused = [
        Path(parent, name)
        for parent, folders, files in os.walk(folder, topdown=False)
        for name in sorted(folders + files)
        if _REFUSED.search(name)
    ]
    for path in refused:
        path.rename(_unused(path.with_name(_REFUSED.sub("_", path.name))))
    return len(refused)


def _unused(wanted: Path) -> Path:
    path, numbers = wanted, itertools.count(2)
    while os.path.lexists(path):
        # The number goes in front, so the extension stays.
        name = f"{next(numbers)}-{wanted.name}".encode()[:_NAME_BYTES]
        path = wanted.with_name(name.decode(errors="ignore"))
    return path
