"""`rlxops parity --export-vectors`: parity's cases as files, for a test suite in any language."""
