"""The values of `secrets:`, which are kept out of logs and reports."""

import os
from collections.abc import Iterable, Mapping

from gpuci.jobs.masking.masker import Masker


class Secrets(Masker):
    def __init__(self, names: Iterable[str] = (), env: Mapping[str, str] = os.environ) -> None:
        self.names = frozenset(names)
        # A workflow's unset secret arrives as an empty variable.
        self.values = {name: env[name] for name in self.names if env.get(name, "").strip()}
        super().__init__(self.values.values())
