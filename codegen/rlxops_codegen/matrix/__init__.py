"""Test matrices of environment variables: the model and the cells."""
