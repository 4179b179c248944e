"""The JSON Schema that editors use for gpuci.yml."""

import ast
import inspect
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from gpuci.config.models import Config
from gpuci.config.values import Section


def json_schema() -> dict[str, Any]:
    schema = Config.model_json_schema()
    for model in _kinds_of(Section):
        own = schema if model is Config else schema["$defs"].get(model.__name__)
        for key, text in _docstrings(model) if own else ():
            own["properties"][key]["description"] = text
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **schema,
        # Keys that hold anchors.
        "patternProperties": {r"^(x-|\.)": {}},
    }


def _kinds_of(model: type[Section]) -> Iterator[type[Section]]:
    for kind in model.__subclasses__():
        yield kind
        yield from _kinds_of(kind)


def _docstrings(model: type[Section]) -> Iterator[tuple[str, object]]:
    """Pydantic can read them too, but would do so each time that gpuci starts."""
    for kind in model.__mro__[: model.__mro__.index(Section)]:
        (definition,) = ast.parse(inspect.getsource(kind)).body
        assert isinstance(definition, ast.ClassDef)
        for pair in pairwise(definition.body):
            match pair:
                case ast.AnnAssign(ast.Name(key)), ast.Expr(ast.Constant(text)):
                    yield key, text
