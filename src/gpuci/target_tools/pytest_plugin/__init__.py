"""The folder that a `pytest` suite has on its PYTHONPATH."""
