"""The evaluator, which every number domain shares."""

import math
import subprocess
import sys

import pytest

from rlxops_codegen.expr.evaluate import Evaluator
from rlxops_codegen.expr.ir import Body, Call, Const, Function, Prim, Var
from rlxops_codegen.expr.python_numbers import PythonEvaluator, PythonNumbers

X = Var("x")


def test_a_callee_is_its_formula_and_its_limit_at_an_infinity():
    ratio = Body((), (Prim("div", (X, Prim("add", (X, Const(1.0))))),))
    inner = Function(
        "inner", "", (X,), formula=ratio, kernel=Body((), (X,)), limits=((math.inf, 1.0),)
    )
    outer = Function("outer", "", (X,), formula=Body((), (Call("inner", (X,)),)))
    evaluator = Evaluator({"inner": inner}, PythonNumbers())
    assert [evaluator.call(outer, [x]) for x in (3.0, math.inf)] == [0.75, 1.0]


def test_only_the_python_evaluator_runs_a_helper_that_has_no_formula():
    helper = Function("helper", "", (X,), kernel=Body((), (Prim("neg", (X,)),)))
    assert PythonEvaluator({}).call(helper, [2.0]) == -2
    with pytest.raises(AssertionError):
        Evaluator({}, PythonNumbers()).call(helper, [2.0])


def test_it_imports_no_library_of_numbers():
    program = (
        "import sys, rlxops_codegen.expr.python_numbers\n"
        "print(*{'numpy', 'mpmath', 'decimal', 'fractions'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", program]).split() == []
