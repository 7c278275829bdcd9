"""OpenGL 4.3 compute shaders, through ModernGL on EGL."""

from rlxops_backends.opengl.driver import connect as connect
from rlxops_backends.opengl.driver import probe as probe
