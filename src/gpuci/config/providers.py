"""Picks a target's model by its `provider`."""

from typing import Annotated, Any

from pydantic import GetJsonSchemaHandler, GetPydanticSchema, ValidationInfo

from gpuci.config.targets import Target, model_of
from gpuci.config.values import deferred, lower, problem_at, reference_to
from gpuci.errors import did_you_mean
from gpuci.provider_specs import PROVIDERS

_OTHER_NAMES = {
    "cpu": "Use `provider: local` with `device: cpu`.",
    "k8s": "Did you mean `kubernetes`?",
    **{name: f"Use `provider: skypilot` with `infra: {name}`." for name in ("aws", "gcp", "azure")},
}


def _validate(data: Any, info: ValidationInfo) -> Target:
    given = data.get("provider") if isinstance(data, dict) else getattr(data, "provider", None)
    provider = "ssh" if given is None else str(lower(given))
    if provider not in PROVIDERS:
        fix = _OTHER_NAMES.get(provider) or did_you_mean(provider, PROVIDERS)
        raise problem_at("provider", message=f"there is no provider `{provider}`. {fix}")
    return model_of(provider).model_validate(data, context=info.context)


def _describe(_: object, handler: GetJsonSchemaHandler) -> dict[str, Any]:
    return {"oneOf": [reference_to(model_of(provider), handler) for provider in PROVIDERS]}


AnyTarget = Annotated[
    Target, GetPydanticSchema(lambda _, handler: deferred(handler, _validate, _describe))
]
