"""The true values, hard inputs and bounds that `rlxops parity` and an own op's `check` share."""
