"""The experiments of R. Delgado, "Ord-MAP criterion" (Knowledge-Based Systems 324, 2025)."""
