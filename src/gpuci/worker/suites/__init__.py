"""What a suite's step needs beyond any other step."""
