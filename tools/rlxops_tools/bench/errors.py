"""How far each contender's float32 results are from the truth."""

from typing import Any

import numpy as np

from rlxops.core.built_in import built_in
from rlxops_tools.bench import cases
from rlxops_tools.bench.cases import Case
from rlxops_tools.bench.peers.contender import Contender
from rlxops_tools.verify.oracle import formats
from rlxops_tools.verify.oracle.elementwise import Oracle

# A peer that is further off is no yardstick.
MOST_ULP = 4

_SAMPLES = 1 << 20
_EXPONENTS = (-20, 6)


def worst_ulp(case: Case, contender: Contender) -> float:
    """On magnitudes from 2^-20 to 2^6, of each sign at which the op is defined."""
    draw, spec = np.random.default_rng(0), built_in().spec
    sizes = np.exp2(draw.uniform(*_EXPONENTS, _SAMPLES)).astype(np.float32)
    x = np.copysign(sizes, np.resize(cases.inputs(case)[0], _SAMPLES))
    work: Any = contender.prepare(case._replace(shapes=(x.shape,)), [x])
    function = next(op.function for f in spec.families for op in f.ops if op.name == case.op)
    truth = Oracle(spec).screen(function, [x]).values
    return float(
        np.max(np.abs(contender.to_numpy(work()) - truth) / formats.spacing(truth, "float32"))
    )
