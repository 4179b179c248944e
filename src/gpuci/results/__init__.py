"""The result of a run, and readers for what programs report."""
