"""The true value of any op of a spec, from its formula, with hard inputs and the bounds.

No op is known here by name.
"""
