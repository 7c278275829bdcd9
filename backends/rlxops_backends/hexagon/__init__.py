"""Qualcomm's Hexagon. Its code is the generated C, which only Qualcomm's SDK can load."""

from rlxops.backend import Adapter
from rlxops.errors import DeviceUnavailableError


def probe(label: str) -> list[Adapter]:
    raise DeviceUnavailableError(
        "running code on a Hexagon needs Qualcomm's SDK. Build the generated c/rlx_ops.h and "
        "c/rlx_rows.h with that, as the manual's page on vendoring shows"
    )
