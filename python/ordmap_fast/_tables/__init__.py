"""Tables as a source of batches: files, frames and streams, and `scan`, which reads them."""
