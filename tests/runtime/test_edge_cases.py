import pytest

import rlxops as rx
from support.edge_cases import CASES, check_edge_case


@pytest.mark.parametrize("case", CASES, ids=str)
def test_edge_case_on_every_instruction_set(case, library):
    for isa in rx.cpu.available_isas():
        assert library.c.rlx_set_isa(isa.encode()) == 0
        check_edge_case(case)
