"""Ctrl-C may land anywhere in a call, and leaves the device usable."""

import contextlib
import itertools
import sys

import numpy as np
import pytest

import rlxops as rx
from support import ulp
from support.devices import gpu_of, limited, require_device
from support.processes import run_python

X = np.arange(12, dtype=np.float32)
STATEFUL_FILES = ("device.py", "allocator.py", "storage.py", "executable.py")


def is_interrupted(work, at):
    """Counts the places where Python runs a signal handler: entering Python, and leaving C."""
    places = itertools.count()

    def interrupt(frame, event, _):
        is_place = event in ("call", "c_return")
        if is_place and frame.f_code.co_filename.endswith(STATEFUL_FILES) and next(places) == at:
            raise KeyboardInterrupt

    with contextlib.suppress(KeyboardInterrupt):
        try:
            sys.setprofile(interrupt)
            work()
        finally:
            sys.setprofile(None)
    return next(places) > at


def test_an_interrupt_at_each_place_in_a_call(cuda_as_cpp, monkeypatch):
    x, gpu, in_finalizers = rx.to_device(X, cuda_as_cpp), gpu_of(cuda_as_cpp), set()
    monkeypatch.setattr(sys, "unraisablehook", lambda error: in_finalizers.add(error.exc_type))
    # Room for one block, so that the call both reuses and frees some.
    monkeypatch.setattr(gpu.allocator, "_pool_bytes", 512)
    rx.neg(x)
    for place in itertools.count():
        if not is_interrupted(lambda: rx.neg(rx.neg(x)), place):
            break
        assert not gpu._lock.locked()
        ulp.assert_same(rx.neg(rx.neg(x)).numpy(), X)
        assert gpu.allocator.idle_bytes == 512
    assert place > 50
    assert in_finalizers == {KeyboardInterrupt}


def raise_interrupt():
    raise KeyboardInterrupt


def test_an_abandoned_download_does_not_spoil_the_next_upload(vulkan, monkeypatch):
    busy = rx.to_device(np.zeros(1 << 20, np.float32), vulkan)
    x = rx.to_device(X, vulkan)
    for _ in range(4):
        busy = rx.neg(busy)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(gpu_of(vulkan).driver, "synchronize", raise_interrupt)
        x.numpy()
    ulp.assert_same(rx.to_device(X + 1, vulkan).numpy(), X + 1)


def test_an_interrupted_submission_is_waited_for(vulkan, monkeypatch):
    x, queue = rx.to_device(np.zeros(1 << 20, np.float32), vulkan), gpu_of(vulkan).driver._queue
    call, fence = queue._vk.call, queue._fences + queue._next

    def interrupted(name, *arguments):
        call(name, *arguments)
        if name == "vkQueueSubmit":
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(queue._vk, "call", interrupted)
        rx.neg(x)
    rx.synchronize(vulkan)
    assert queue._vk.c.vkWaitForFences(queue._device, 1, fence, True, 0) == 0


def test_pocl_queues_no_work_that_an_interrupt_would_have_to_wait_for(monkeypatch):
    require_device("oneapi")
    opencl, events = gpu_of("oneapi").driver._opencl, []
    enqueue, x = opencl.enqueue_nd_range_kernel, np.ones((150, 150), np.float32)

    def checked(*arguments):
        assert [each.command_execution_status for each in events] == [0] * len(events)
        events.append(enqueue(*arguments))

    monkeypatch.setattr(opencl, "enqueue_nd_range_kernel", checked)
    assert rx.pool_sum(x, [50, 50], stride=1, device="oneapi").min() == 2500
    assert len(events) > 1


def test_an_array_that_outlives_the_modules_goes_quietly(vulkan):
    program = """
        import sys
        os.dup2(1, 2)
        sys.excepthook = lambda *_: None
        x = rx.to_device(np.ones(3, np.float32), "vulkan")
    """
    assert run_python(program) == ""


@pytest.mark.parametrize(
    "call",
    [
        lambda x: rx.pool_mean(x, [9, 9], stride=1),
        lambda x: rx.reduce_sum(x, 0),
        lambda x: rx.fuse("tanh(x) * x")(x),
    ],
    ids=["pool", "reduce", "fused"],
)
def test_the_host_never_waits_for_much_work_at_once(cuda_as_cpp, monkeypatch, call):
    """Python sees Ctrl-C between two waits, and not within one."""
    x = rx.to_device(np.random.default_rng(0).random((100, 100), np.float32), cuda_as_cpp)
    want, waits = call(x).numpy(), []
    with limited(cuda_as_cpp, queued_values=1024) as launches, monkeypatch.context() as patch:
        driver = gpu_of(cuda_as_cpp).driver
        patch.setattr(driver, "synchronize", lambda: waits.append(len(launches)))
        ulp.assert_same(call(x).numpy(), want)
    assert len(waits) >= x.numpy().size // 1024
    assert max(np.diff([*waits, len(launches)])) <= 2


def test_ctrl_c_while_moderngl_calls_python():
    require_device("opengl")
    program = """
        import signal, _moderngl
        signal.signal(signal.SIGINT, signal.default_int_handler)
        make = _moderngl.make_uniform_block
        def interrupted(*given):
            signal.raise_signal(signal.SIGINT)
            return make(*given)
        _moderngl.make_uniform_block = interrupted
        try:
            rx.neg(np.float32([1]), device="opengl")
        except KeyboardInterrupt:
            _moderngl.make_uniform_block = make
            print(rx.neg(np.float32([1]), device="opengl"))
    """
    assert run_python(program) == "[-1.]"
