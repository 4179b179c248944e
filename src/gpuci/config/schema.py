"""The JSON Schema that editors use for gpuci.yml."""

import ast
import inspect
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from gpuci.config.models import Config
from gpuci.config.targets import model_of
from gpuci.config.values import Section
from gpuci.provider_specs import PROVIDERS


def json_schema() -> dict[str, Any]:
    schema = Config.model_json_schema()
    for model in _subclasses(Section):
        own = schema if model is Config else schema["$defs"].get(model.__name__)
        for key, text in _docstrings(model) if own else ():
            own["properties"][key]["description"] = text
    for provider in PROVIDERS:
        keys = schema["$defs"][model_of(provider).__name__]["properties"]
        del keys["provider"]["type"]
        any_case = "".join(f"[{letter}{letter.upper()}]" for letter in provider)
        spellings = [{"const": provider}, {"pattern": f"^{any_case}$", "type": "string"}]
        keys["provider"] = {"anyOf": spellings, **keys["provider"]}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **schema,
        # Keys that hold anchors.
        "patternProperties": {r"^(x-|\.)": {}},
    }


def _subclasses(model: type[Section]) -> Iterator[type[Section]]:
    for kind in model.__subclasses__():
        yield kind
        yield from _subclasses(kind)


def _docstrings(model: type[Section]) -> Iterator[tuple[str, object]]:
    """The fields' docstrings. Pydantic could read them, but would do so at every start."""
    for kind in model.__mro__[: model.__mro__.index(Section)]:
        (definition,) = ast.parse(inspect.getsource(kind)).body
        assert isinstance(definition, ast.ClassDef)
        for pair in pairwise(definition.body):
            match pair:
                case ast.AnnAssign(ast.Name(key)), ast.Expr(ast.Constant(text)):
                    yield key, text
