"""Pure: decides what runs where, and how."""
