import pytest
import torch
from swish import swish
from torch.nn.functional import silu

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")


@pytest.mark.parametrize("dtype", [torch.float, torch.half], ids=["float", "half"])
def test_values(dtype):
    x = torch.randn(1000, device="cuda", dtype=dtype)
    torch.testing.assert_close(swish(x), silu(x))


def test_gradient():
    x = torch.randn(4, 64, device="cuda", requires_grad=True)
    ours, theirs = (torch.autograd.grad(f(x).sum(), x) for f in (swish, silu))
    torch.testing.assert_close(ours, theirs)
