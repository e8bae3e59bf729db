"""From a public call to backend sweeps: options, pieces, threads, outputs and messages."""
