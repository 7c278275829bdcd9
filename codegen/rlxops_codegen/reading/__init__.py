"""From YAML text to a checked, frozen model."""
