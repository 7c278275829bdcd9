"""What every back end asks of a pass with rows."""

from rlxops.core.bound import Pass, View


def by_row(each: Pass) -> tuple[frozenset[int], frozenset[int]]:
    """The places of the inputs, and of the outputs, that have one element for a whole row."""

    def is_by_row(view: View) -> bool:
        lacking = len(each.shape) - len(view.shape)
        return all(i < lacking or view.shape[i - lacking] == 1 for i in each.row_axes or ())

    inputs = frozenset(place for place, view in enumerate(each.inputs) if is_by_row(view))
    return inputs, frozenset(i for i, view in enumerate(each.outputs) if view.shape != each.shape)
