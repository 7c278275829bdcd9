"""The promised bounds. They live in the runtime, where an own op's `check` needs them too."""

from rlxops._oracle.bounds import Bound as Bound
from rlxops._oracle.bounds import elementwise as elementwise
from rlxops._oracle.bounds import fold as fold
