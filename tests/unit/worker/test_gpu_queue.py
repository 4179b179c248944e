"""The queue's policy, driven by a simulated clock."""

import heapq
from collections import Counter
from fractions import Fraction
from math import inf

from hypothesis import given
from hypothesis import strategies as st

from gpuci.worker.gpu_queue import Ask, GpuQueue


class Others:
    """Other processes, which hold these GPUs."""

    def __init__(self, *held):
        self.held = held

    def take_locks(self, ask):
        return True

    def take_gpu(self, ask, gpu):
        return gpu not in self.held

    def release(self, ask):
        pass


def simulate(gpu_count, jobs, held=()):
    """Each job is its arrival, its true length and its Ask. Returns when and where each started."""
    queue, started, load = GpuQueue(), {}, Counter()
    queue.gpus = [str(number) for number in range(gpu_count)]
    events = [(arrival, 1, ask) for arrival, _, ask in jobs]
    lengths = {ask.id: length for _, length, ask in jobs}
    heapq.heapify(events)
    while events:
        now, arrives, ask = heapq.heappop(events)
        if arrives:
            queue.add(ask)
        else:
            load.subtract(dict.fromkeys(queue.running.pop(ask.id).gpus, Fraction(1, ask.slots)))
        if events and events[0][0] == now:
            continue
        for ask, gpus in queue.starts(now, Others(*held)):
            assert ask.id not in started
            assert len(set(gpus) - set(held)) == ask.gpus
            load.update(dict.fromkeys(gpus, Fraction(1, ask.slots)))
            assert max(load.values()) <= 1
            started[ask.id] = now, gpus
            heapq.heappush(events, (now + lengths[ask.id], 0, ask))
    return started


@st.composite
def workloads(draw):
    gpus = draw(st.integers(1, 8))
    lengths = st.integers(1, 50)
    job = st.tuples(
        st.integers(0, 100),
        lengths,
        st.integers(1, gpus),
        st.sampled_from([1, 2, 3, 8]),
        lengths | st.just(inf),
    )
    drawn = draw(st.lists(job, max_size=40))
    return gpus, [(at, length, Ask(n, *rest)) for n, (at, length, *rest) in enumerate(drawn)]


@given(workloads())
def test_every_job_starts_and_no_gpu_is_oversubscribed(workload):
    gpus, jobs = workload
    assert len(simulate(gpus, jobs)) == len(jobs)


@given(workloads())
def test_a_gpu_held_by_others_delays_only_jobs_that_cannot_do_without_it(workload):
    gpus, jobs = workload
    assert set(simulate(gpus, jobs, held=["0"])) == {ask.id for *_, ask in jobs if ask.gpus < gpus}


@given(
    st.integers(2, 8).flatmap(lambda n: st.tuples(st.just(n), st.integers(2, n))),
    st.sampled_from([1, 2, 4]),
    st.lists(st.integers(1, 20), min_size=1, max_size=10),
    st.booleans(),
)
def test_a_stream_of_small_jobs_does_not_starve_a_wide_one(sizes, slots, lengths, known):
    """They keep coming, and each claims to be longer than it, which would put it ahead."""
    gpus, width = sizes
    stream = [
        (n // 3, length, Ask(n + 1, 1, slots, length + 1 if known else inf))
        for n, length in enumerate(lengths * (300 // len(lengths)))
    ]
    # It arrives while there is room, so that no older job is ahead of it in the line.
    wide = (0.5, 1, Ask(0, width, 1, 1))
    assert simulate(gpus, [*stream[: min(3, gpus)], wide, *stream[3:]])[0][0] <= 2 * 21


def test_the_whole_machine_goes_first_then_the_unknown_then_the_longest():
    asks = [Ask(0, 1, 1, 5), Ask(1, 1, 1, 9), Ask(2, 1), Ask(3, 2, 1, 1)]
    started = simulate(2, [(0, 5, ask) for ask in asks])
    assert list(started) == [3, 2, 1, 0]


def test_a_short_job_borrows_a_reserved_gpu_and_a_long_one_does_not():
    jobs = [(0, 100, Ask(0, 1, 1, 100)), (1, 1, Ask(1, 2, 1, 1))]
    jobs += [(2, 200, Ask(2, 1, 1, 200)), (2, 10, Ask(3, 1, 1, 10))]
    starts = {number: when for number, (when, _) in simulate(2, jobs).items()}
    assert starts == {0: 0, 3: 2, 1: 100, 2: 101}
