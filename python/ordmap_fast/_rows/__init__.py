"""The public functions of each row."""
