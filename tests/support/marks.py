"""Marks for single cases of a test."""

import pytest


def extended(*values):
    """A case that only `make test-all` runs."""
    return pytest.param(*values, marks=pytest.mark.extended)
