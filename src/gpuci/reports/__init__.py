"""A result goes in, and text comes out."""
