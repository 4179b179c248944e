"""The JSON Schema that editors use for gpuci.yml."""

from typing import Any

from gpuci.config.models import Config


def json_schema() -> dict[str, Any]:
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **Config.model_json_schema(),
        # Keys that hold anchors.
        "patternProperties": {r"^(x-|\.)": {}},
    }
