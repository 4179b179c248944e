"""The jobs of `builds:`: a project's own build, once for each architecture."""
