"""Text in, view out. Nothing here does I/O, reads a clock or imports another subpackage."""
