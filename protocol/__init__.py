"""The wire: names, shapes, encodings and errors. Nothing here does I/O."""
