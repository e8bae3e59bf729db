"""Summaries of many rows. Each is a view of totals, and so adds across batches."""
