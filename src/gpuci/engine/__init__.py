"""Runs jobs on targets: connections, builds, runs, timeouts and cancellation."""
