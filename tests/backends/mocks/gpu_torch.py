"""Makes PyTorch's CPU tensors pass for those of the mock's second GPU, whose memory is the host's.

Autograd, strides and allocation are then PyTorch's own.
"""

import torch

from rlxops._binding import front

current_stream = [0]


def install(label):
    # It would take them for what they are.
    front.compiled = None
    torch.version.hip = "mock" if label == "rocm" else None
    torch.Tensor.is_cuda = property(lambda tensor: not hasattr(tensor, "stays_on_host"))
    torch.Tensor.get_device = lambda tensor: 1 if tensor.is_cuda else -1
    torch._C._cuda_getCurrentRawStream = lambda index: current_stream[0]
