"""What a user could run instead. No rival checks its input."""
