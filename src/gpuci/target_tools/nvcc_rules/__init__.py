"""Refuses what nvcc would refuse, although a C++ compiler would take it."""
