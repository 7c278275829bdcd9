"""Prints the folders of Python's and NumPy's headers as a CMake list, if the front can use them."""

import sysconfig
from pathlib import Path

import numpy as np

folder = sysconfig.get_path("include")
# A free-threaded Python has no limited API.
if Path(folder, "Python.h").exists() and not sysconfig.get_config_var("Py_GIL_DISABLED"):
    print(folder, np.get_include(), sep=";", end="")
