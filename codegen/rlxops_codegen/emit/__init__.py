"""From the model to files. Each emitter yields (path, text), and none writes to the disk."""
