"""Gives kernel files the flags that the project's real build compiles them with."""
