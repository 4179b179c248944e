"""Where gpuci keeps files on this computer."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    return Path(os.environ.get("GPUCI_CACHE_DIR") or platformdirs.user_cache_dir("gpuci"))
