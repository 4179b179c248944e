"""gpuci schema"""

import json


def schema() -> None:
    """Print the JSON Schema of gpuci.yml, for editors."""
    from gpuci.config.schema import json_schema

    print(json.dumps(json_schema(), indent=2))
