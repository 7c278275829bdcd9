"""`bind`: from a program and its operands to passes, and to the device that runs them."""
