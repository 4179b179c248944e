"""A bug is named at the kernel's own line, wherever it shows."""

CALLS = """\
    struct Point { float x; __device__ void clear() { x = 0; } };
    __device__ __attribute__((noinline)) void reset(Point* point) {
      point->clear();
    }
    __global__ void deep(Point* points) {
      reset(points + threadIdx.x);
    }
    __global__ void direct(Point* points) { points[2].x = 1; }
    int main() {
      Point* points;
      cudaMalloc(&points, 2 * sizeof(Point));
      deep<<<1, 3>>>(points);
      direct<<<1, 1>>>(points);
    }
"""
NOT_LAUNCHED = """\
    __global__ void launched() {}
    __global__ void called() {}
    template <class F> void repeat(F function) { function(); }
    int main() {
      launched<<<1, 1>>>();
      repeat(called);
    }
"""


def test_a_finding_in_a_helper_and_a_kernel_that_is_only_called(batch):
    outcome = batch({"calls.cu": CALLS, "not_launched.cu": NOT_LAUNCHED})
    deep, direct = outcome.jobs["calls.cu"]["findings"]
    assert (deep["line"], deep["called_from"]["line"]) == (1, 6)
    assert (direct["line"], direct.get("called_from")) == (8, None)
    assert "calls.cu:6: note: called from here" in outcome.stdout
    message = outcome.jobs["not_launched.cu"]["message"]
    assert "in called: it was called with no <<<...>>>" in message
