"""Base against head: statistics and verdicts. Nothing here starts a process."""
