"""Gives a thread's OpenGL context back to the caller, after a driver has made another current."""

import contextlib
import ctypes
import os
import sys
from collections.abc import Iterator
from ctypes import c_int, c_uint, c_void_p
from typing import Any

_EGL, _GLX = ("libEGL.so.1",), ("libGLX.so.0", "libGL.so.1")
_EGL_DRAW, _EGL_READ = 0x3059, 0x305A
_MAKE_CURRENT = (c_uint, [c_void_p] * 4)
_SIGNATURES: dict[str, tuple[Any, list[Any]]] = {
    "eglQueryAPI": (c_uint, []),
    "eglBindAPI": (c_uint, [c_uint]),
    "eglGetCurrentContext": (c_void_p, []),
    "eglGetCurrentDisplay": (c_void_p, []),
    "eglGetCurrentSurface": (c_void_p, [c_int]),
    "eglMakeCurrent": _MAKE_CURRENT,
    "glXGetCurrentContext": (c_void_p, []),
    "glXGetCurrentDisplay": (c_void_p, []),
    "glXGetCurrentDrawable": (c_void_p, []),
    "glXGetCurrentReadDrawable": (c_void_p, []),
    "glXMakeContextCurrent": _MAKE_CURRENT,
}

_libraries: dict[tuple[str, ...], ctypes.CDLL] = {}


def _if_loaded(names: tuple[str, ...]) -> ctypes.CDLL | None:
    """A library that is not loaded has no context."""
    for name in names if names not in _libraries and sys.platform == "linux" else ():
        with contextlib.suppress(OSError):
            library = ctypes.CDLL(name, os.RTLD_NOLOAD)
            for symbol, signature in _SIGNATURES.items():
                if function := getattr(library, symbol, None):
                    function.restype, function.argtypes = signature
            return _libraries.setdefault(names, library)
    return _libraries.get(names)


def _current_on_egl(egl: ctypes.CDLL | None) -> tuple[int, ...]:
    if not egl or not (context := egl.eglGetCurrentContext()):
        return ()
    surfaces = map(egl.eglGetCurrentSurface, (_EGL_DRAW, _EGL_READ))
    return egl.eglGetCurrentDisplay(), *surfaces, context


def _current_on_glx(glx: ctypes.CDLL | None) -> tuple[int, ...]:
    if not glx or not (context := glx.glXGetCurrentContext()):
        return ()
    drawables = glx.glXGetCurrentDrawable(), glx.glXGetCurrentReadDrawable()
    return glx.glXGetCurrentDisplay(), *drawables, context


@contextlib.contextmanager
def kept() -> Iterator[None]:
    """Within this, EGL can make any context current."""
    egl, glx = _if_loaded(_EGL), _if_loaded(_GLX)
    api, on_egl, on_glx = egl and egl.eglQueryAPI(), _current_on_egl(egl), _current_on_glx(glx)
    try:
        if glx and on_glx:
            # EGL refuses a thread on which GLX has a context.
            glx.glXMakeContextCurrent(on_glx[0], None, None, None)
        yield
    finally:
        if egl := _if_loaded(_EGL):
            if display := egl.eglGetCurrentDisplay():
                egl.eglMakeCurrent(display, None, None, None)
            if api:
                egl.eglBindAPI(api)
            if on_egl:
                egl.eglMakeCurrent(*on_egl)
        if glx and on_glx:
            glx.glXMakeContextCurrent(*on_glx)
