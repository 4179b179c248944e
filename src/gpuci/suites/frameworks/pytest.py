"""pytest. Its smallest job is one file, since a process may take seconds to import a framework."""

import json

from pydantic import TypeAdapter

from gpuci.suites.frameworks.base import JUNIT, Batch, Framework, in_shell

PLUGIN = "target_tools/pytest_plugin/gpuci_pytest.py"

_PREAMBLE = (
    'export PYTHONPATH="${PYTHONPATH:+$PYTHONPATH:}$GPUCI_PLUGINS"\n'
    'command -v pytest >/dev/null || pytest() { python3 -m pytest "$@"; }\n'
)


class Pytest(Framework):
    def listing_script(self) -> str:
        return self._pytest('--collect-only -qq --gpuci-list="$GPUCI_TESTS"')

    def read_listing(self, text: str) -> list[Batch]:
        counts = TypeAdapter(dict[str, int]).validate_python(json.loads(text))
        return [Batch(path, [path], count) for path, count in counts.items()]

    def selection(self, batch: Batch) -> str:
        return json.dumps(list(batch.selectors))

    def script(self) -> str:
        return self._pytest(f'--gpuci-only="$GPUCI_TESTS" --junitxml="{JUNIT}"')

    def _pytest(self, options: str) -> str:
        start = in_shell(["pytest", "-p", "gpuci_pytest", *self._words])
        return f'{_PREAMBLE}{start} "$@" --continue-on-collection-errors {options}'
