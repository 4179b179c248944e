"""Just enough of a C++ parser to find functions, statements and declarations."""
