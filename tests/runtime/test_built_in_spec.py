"""The built-in library as generated data is what reading the YAML gives."""

import dataclasses
import pickle

import pytest

from rlxops.core.built_in import built_in
from rlxops_codegen import stored
from rlxops_codegen.expr.ir import Body, Call, Const, Prim, Var
from rlxops_codegen.reading.spec import load_spec
from rlxops_generated.library import LIBRARY
from support.spec_folder import REAL


def unplaced(item, **changes):
    return dataclasses.replace(item, location=stored.BUILT_IN, **changes)


@pytest.fixture(scope="module")
def from_yaml():
    spec = load_spec(REAL, for_gen=False)

    def whole(family):
        schemes = tuple(unplaced(s, slots=tuple(map(unplaced, s.slots))) for s in family.schemes)
        return unplaced(family, members=tuple(map(unplaced, family.members)), schemes=schemes)

    kinds = {
        key: tuple(map(whole, getattr(spec, key))) for key in ("families", "composite_families")
    }
    left_out = {"devices": None, "variables": None, "documents": {}, "evidence": (), "version": ""}
    return dataclasses.replace(spec, **kinds, **left_out)


def test_it_equals_the_yaml(from_yaml):
    assert built_in().spec == from_yaml
    # Equality alone takes 1 for 1.0, and 0.0 for -0.0.
    assert repr(built_in().spec) == repr(from_yaml)
    assert built_in() is built_in()


def test_its_functions_hash_as_those_of_the_yaml(from_yaml):
    assert {*stored.decode(LIBRARY).functions.values()} == {*from_yaml.functions.values()}


def test_an_op_shares_its_function_and_no_body_is_decoded_to_walk_them():
    spec = stored.decode(LIBRARY)
    for op in (op for family in spec.families for op in family.ops):
        assert op.function is spec.functions[op.function.name]
    bodies = [body for function in spec.functions.values() for body in function.bodies]
    assert bodies and not any("results" in vars(body) for body in bodies)


def test_a_body_that_was_not_read_yet_is_like_any_other(from_yaml):
    def fresh():
        return stored.decode(LIBRARY).functions["silu"].formula

    match fresh():
        case Body((), (Prim("mul", (Var("x"), Call("sigmoid"))),)):
            pass
        case other:
            pytest.fail(repr(other))
    assert pickle.loads(pickle.dumps(fresh())) == from_yaml.functions["silu"].formula
    changed = dataclasses.replace(fresh(), results=(Const(1.0),))
    assert changed == Body((), (Const(1.0),), fresh().text) != fresh()
