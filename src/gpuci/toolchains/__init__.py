"""Pure: each compiler's commands, and what its output means."""
