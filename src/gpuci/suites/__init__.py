"""The jobs of `suites:`: a project's own test commands."""
