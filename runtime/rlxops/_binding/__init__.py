"""`bind`: from a program and the forms of its operands to passes, and to the device that runs them."""
