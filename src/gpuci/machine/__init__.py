"""One connected machine. It knows nothing of jobs."""
