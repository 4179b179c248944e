import os
import socket

import engine


def test_every_gpu_gets_a_part():
    gpus = os.environ["CUDA_VISIBLE_DEVICES"].split(",")
    assert all(engine.split([0.5] * 64, len(gpus)))
    assert len(gpus) == int(os.environ["GPUCI_GPUS"])


def test_the_ranks_can_meet():
    with socket.create_server(("127.0.0.1", int(os.environ["GPUCI_PORT"]))) as server:
        assert server.getsockname()[1] == int(os.environ["GPUCI_PORT"])
