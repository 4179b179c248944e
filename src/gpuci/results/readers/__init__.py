"""Readers for the files that programs and test frameworks write."""
