import sys

from rlxops_codegen.cli import main

sys.exit(main())
