"""Parity, with the kernels built as a driver that uses all of its freedom would build them.

Run as `fast_math.py CLANG PARITY_OPTION...`.
"""

import sys

from rlxops_tools import cli
from rlxops_tools.verify.host_emulation import cpp

cpp.compiler = lambda: sys.argv[1]
# Unlike a GPU's division, the estimate that Clang would use on x86 gives NaN for 1 / inf.
cpp._OPTIONS = ("-x", "c++", "-std=c++20", "-O2", "-ffast-math", "-mrecip=none")
sys.exit(cli.main(["parity", "--device", "metal", "--as-cpp", *sys.argv[2:]]))
