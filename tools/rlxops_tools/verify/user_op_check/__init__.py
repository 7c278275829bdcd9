"""What an own op's `check` does: measure it, say where it loses accuracy, and try rewrites."""
