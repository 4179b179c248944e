"""The reports of the commands that run no job."""
