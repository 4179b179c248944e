"""Runs inside a suite on `cpu`: "cuda" tensors behave as they do on a GPU."""

import copy
import io
import threading

import numpy
import pytest
import torch
from torch import nn
from torch.nn import functional as F

OPERATIONS = {
    "arithmetic": lambda x: (x * 2 + x.t().t() - 1) / x.abs().max(),
    "matmul": lambda x: x @ x.t(),
    "views": lambda x: x[1:, ::2].unfold(1, 2, 1).reshape(-1).view(-1, 2),
    "indexing": lambda x: x[torch.tensor([2, 0])][:, x[0] > 0],
    "sorting": lambda x: torch.cat([x.sort().values, x.topk(6).values]),
    "complex": lambda x: torch.view_as_real(torch.fft.fft(x).conj().resolve_conj()),
    "linalg": lambda x: torch.linalg.inv(x @ x.t() + torch.eye(4, device=x.device)),
    "softmax": lambda x: x.half().softmax(-1, dtype=torch.float),
    "norm": lambda x: F.layer_norm(x, [6]) + F.batch_norm(x, None, None, training=True),
    "convolution": lambda x: F.conv1d(x[None], x[:, None, :3], groups=4),
    "attention": lambda x: F.scaled_dot_product_attention(*[x[None, None]] * 3),
    "sign": lambda x: x.sgn() * x,
    "ctc": lambda x: F.ctc_loss(x, torch.tensor([1, 2], device=x.device), [4], [2]),
    "loss": lambda x: F.cross_entropy(x, torch.arange(4, device=x.device)),
}


@pytest.mark.parametrize("name", OPERATIONS)
def test_an_operation_and_its_gradient_match_the_cpus(name):
    start, results = torch.randn(4, 6), {}
    for device in ("cpu", "cuda"):
        x = start.to(device, copy=True).requires_grad_()
        y = OPERATIONS[name](x)
        y.square().sum().backward()
        assert y.device.type == x.grad.device.type == device
        results[device] = y, x.grad
    torch.testing.assert_close(*results.values(), check_device=False, atol=1e-3, rtol=1e-3)


def test_the_devices_are_kept_apart():
    array = numpy.ones(3, numpy.float32)
    host = torch.from_numpy(array)
    x = host.cuda()
    array[0] = 5
    assert (x.is_cuda, host.is_cuda, str(x.device), x.tolist()) == (True, False, "cuda:0", [1] * 3)
    with pytest.raises(RuntimeError, match="same device"):
        x + host
    with pytest.raises(TypeError, match="cuda:0"):
        x.numpy()
    with pytest.raises(RuntimeError, match="invalid device ordinal"):
        host.to("cuda:1")


def test_an_operator_with_only_a_cpu_kernel_refuses_cuda_tensors():
    @torch.library.custom_op("checks::twice", mutates_args=(), device_types="cpu")
    def twice(x: torch.Tensor) -> torch.Tensor:
        return x * 2

    assert twice(torch.ones(1)) == 2
    with pytest.raises(NotImplementedError, match="CUDA"):
        twice(torch.ones(1, device="cuda"))


def test_writes_reach_views_and_outputs_grow():
    x = torch.zeros(2, 2, device="cuda")
    row = x[1]
    x.add_(1)[1, 0] = 7
    out = torch.empty(0, device="cuda")
    assert torch.add(row, 1, out=out) is out
    assert (row.tolist(), out.tolist(), out.resize_(9)[:2].tolist()) == ([7, 1], [8, 2], [8, 2])
    with torch.inference_mode():
        assert x.view(4).sum() == 10


def test_a_model_trains_and_can_be_copied_and_saved():
    model = nn.Sequential(nn.Linear(3, 8), nn.Dropout(0.1), nn.ReLU(), nn.Linear(8, 1)).cuda()
    before, x = copy.deepcopy(model).eval(), torch.randn(16, 3, device="cuda")
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for _ in range(30):
        optimizer.zero_grad()
        (model(x) - 3).square().mean().backward()
        optimizer.step()
    assert (model.eval()(x) - 3).abs().mean() < (before(x) - 3).abs().mean() / 2
    torch.save(x, saved := io.BytesIO())
    assert torch.load(io.BytesIO(saved.getvalue())).equal(x)
    with torch.autocast("cuda"):
        assert model(x).dtype == torch.half


def test_seeds_repeat():
    def draw():
        torch.cuda.manual_seed_all(1)
        own = torch.Generator("cuda").manual_seed(2)
        return torch.rand(3, device="cuda") + torch.rand(3, device="cuda", generator=own)

    with torch.random.fork_rng():
        assert draw().equal(draw())


def test_streams_events_and_memory():
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    before, stream = torch.cuda.memory_allocated(), torch.cuda.Stream()
    with torch.cuda.device(0), torch.cuda.stream(stream):
        start.record()
        x = torch.ones(100).pin_memory().to("cuda", non_blocking=True)
        x.record_stream(stream)
        end.record()
    torch.cuda.current_stream().wait_stream(stream)
    torch.cuda.synchronize()
    assert start.elapsed_time(end) >= 0
    assert torch.cuda.memory_allocated() - before == 400 <= torch.cuda.max_memory_allocated()
    assert torch.cuda.get_device_capability() == (8, 0)
    assert torch.cuda.get_device_properties(x.device).warp_size == 32


def test_operators_that_use_several_threads():
    x = torch.ones(512, 512, device="cuda")
    assert (x @ x + x).mean() == 513


def test_another_thread_has_the_device():
    made = []
    thread = threading.Thread(target=lambda: made.append(torch.ones(2, device="cuda")))
    thread.start()
    thread.join()
    assert made[0].is_cuda


def test_graphs_are_skipped():
    with pytest.raises(pytest.skip.Exception, match="cpu target does not support"):
        torch.cuda.CUDAGraph()


def test_torchscript_indexes_after_it_has_profiled_the_types():
    def gather(x: torch.Tensor, at: torch.Tensor):
        return x[at[1]] * 2

    scripted = torch.jit.script(gather)
    for device in ("cpu", "cuda") * 3:
        x, at = torch.arange(4.0, device=device), torch.tensor([[0], [3]], device=device)
        assert scripted(x, at).tolist() == [6]
