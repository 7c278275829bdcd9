"""Test matrices of environment variables: the format, the model and the cells."""
