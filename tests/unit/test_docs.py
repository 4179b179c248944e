"""The docs stay true to the code."""

import re

import pytest
from pydantic import BaseModel

from gpuci.config import (
    checks,
    clouds,
    clusters,
    containers,
    launches,
    models,
    regression,
    suites,
    targets,
)
from gpuci.config.load import parse_project
from gpuci.results import model as results
from support.components import REPOSITORY
from support.docs import PAGES, TEXT, yaml_blocks


def test_every_config_shown_is_valid():
    for example in yaml_blocks("config"):
        assert parse_project(example.encode(), "docs", REPOSITORY).config.model_fields_set


def test_every_key_and_result_field_is_named():
    documented = [
        targets.SshTarget,
        targets.Tuning,
        *(
            each
            for module in (
                checks,
                clouds,
                clusters,
                containers,
                launches,
                models,
                regression,
                suites,
                results,
            )
            for each in vars(module).values()
        ),
    ]
    names = {
        name
        for each in documented
        if isinstance(each, type) and issubclass(each, BaseModel)
        for name, field in each.model_fields.items()
        if not field.exclude
    }
    assert {name for name in names if f"`{name}`" not in TEXT} == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / path if path else page
        assert linked.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
