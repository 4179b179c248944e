"""The build cache, and how it tells what a step has read."""
