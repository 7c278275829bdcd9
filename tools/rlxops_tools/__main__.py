import sys

from rlxops_tools.cli import main

sys.exit(main())
