"""File formats: each module reads its files as Arrow batches, and writes batches to a file."""
