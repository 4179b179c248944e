"""CUDA keeps an error for the thread that met it."""

import pytest

PROGRAM = "#include <thread>\nint main() { std::thread([] { void* p; %s; }).join(); }"


@pytest.mark.extended
def test_an_error_that_a_second_thread_ignores_fails(project, gpu):
    calls = {
        "right.cu": "cudaMalloc(&p, 8); cudaFree(p)",
        "watched.cu": "cudaMalloc(&p, ~0ul)",
        "other.cu": "cudaMalloc(&p, 8); cudaHostAlloc(&p, ~0ul, 0)",
    }
    project.write({name: PROGRAM % each for name, each in calls.items()})
    assert project.test().statuses == {"right.cu": "pass", "watched.cu": "fail", "other.cu": "fail"}
