"""What all kinds of job share."""
