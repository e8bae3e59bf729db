"""Decisions, scores and unimodality checks for millions of ordinal predictions."""
