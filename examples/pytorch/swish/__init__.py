"""x * sigmoid(x), as a CUDA operator with a gradient."""

from importlib.util import find_spec

import torch

torch.ops.load_library(find_spec("swish._kernels").origin)
swish = torch.ops.swish.forward


def _save_input(ctx, inputs, output):
    ctx.save_for_backward(*inputs)


def _backward(ctx, grad):
    return grad * torch.ops.swish.slope(*ctx.saved_tensors)


torch.library.register_autograd("swish::forward", _backward, setup_context=_save_input)
