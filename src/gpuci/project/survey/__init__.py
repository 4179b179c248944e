"""Works out how a project builds and tests itself, for `gpuci init`. It only reads files."""
