"""A long call on the CPU lets signal handlers run, and stops if one raises."""

import pytest

from support.processes import run_python

each_thread_count = pytest.mark.parametrize("threads", ["1", "3"])

SET_UP = """
        import signal, time
        def huge(*shape, dtype="f", value=1):
            return np.broadcast_to(np.full(1, value, dtype), shape)
        def soon(handler, then_every=0):
            signal.signal(signal.SIGALRM, handler)
            signal.setitimer(signal.ITIMER_REAL, 0.05, then_every)
"""


@each_thread_count
def test_ctrl_c_stops_each_kind_of_call_in_a_subprocess(threads):
    """Left alone, each call would take a minute or far more."""
    program = f"""{SET_UP}
        rx.define("twist", formula="sin(x) + x * 0.5")
        rx.define("twists", formula="twist(" * 30 + "x" + ")" * 30)
        chain, total = rx.fuse("twists(" * 30 + "x" + ")" * 30), rx.fuse("reduce_sum(sin(x))")
        chain(np.ones(1))
        calls = [
            lambda: rx.pool_mean(np.ones((3000, 3000), "f"), [1501, 1501], stride=1),
            lambda: rx.pool_max(huge(2**40, 100), [2**40, 3]),
            lambda: rx.pool_sum(huge(2**45), [2**45]),
            lambda: rx.reduce_sum(huge(2**50)),
            lambda: rx.reduce_max(huge(2**45, 100), 0),
            lambda: rx.reduce_prod(np.broadcast_to(np.ones((2**16, 1)), (2**16, 2**40)), 1),
            lambda: rx.mod(huge(2**27, dtype="d", value=1e308), 3e-308),
            lambda: total(huge(2**50)),
            lambda: chain(np.ones(2**23)),
        ]
        for number, call in enumerate(calls):
            started = time.monotonic()
            try:
                soon(signal.default_int_handler)
                call()
            except KeyboardInterrupt:
                assert time.monotonic() - started < 10, number
                print(int(rx.reduce_sum(rx.neg(huge(2**20)))) == -(2**20))
    """
    assert run_python(program, RLX_NUM_THREADS=threads).split() == ["True"] * 9


@each_thread_count
def test_a_handler_that_returns_lets_the_call_finish_in_a_subprocess(threads):
    """The handler uses the library too."""
    program = f"""{SET_UP}
        x = np.random.default_rng(0).random((500, 500), "f")
        def work():
            return rx.pool_mean(x, [81, 81], stride=1)
        want, inside = work(), []
        def handler(_, frame):
            if frame.f_code.co_name == "_poll":
                inside.append(float(rx.reduce_sum(np.ones((600, 600), "e")[::2], dtype="f")))
        soon(handler, then_every=0.02)
        deadline = time.monotonic() + 30
        while len(inside) < 3 and time.monotonic() < deadline:
            assert work().tobytes() == want.tobytes()
        signal.setitimer(signal.ITIMER_REAL, 0)
        print(inside[:3])
    """
    assert run_python(program, RLX_NUM_THREADS=threads) == str([180000.0] * 3)


def test_a_handler_s_own_exception_reaches_the_caller_in_a_subprocess():
    program = f"""{SET_UP}
        def handler(*_):
            raise TimeoutError("too slow")
        rx.neg(1.0)
        try:
            soon(handler)
            rx.reduce_sum(huge(2**50))
        except TimeoutError as error:
            print(error)
    """
    assert run_python(program) == "too slow"


def test_the_child_of_a_handler_does_not_wait_for_its_parent_s_workers_in_a_subprocess():
    program = f"""{SET_UP}
        def handler(*_):
            if child := os.fork():
                raise SystemExit(os.waitpid(child, 0)[1] != 0)
        rx.neg(1.0)
        try:
            soon(handler)
            rx.reduce_sum(huge(2**50))
        except rx.Error as error:
            print("forked" in str(error), rx.reduce_sum(huge(2**20)) == 2**20, flush=True)
            os._exit(0)
    """
    assert run_python(program, RLX_NUM_THREADS="3") == "True True"
