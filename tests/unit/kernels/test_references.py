"""How a reference is named and called, and how outputs are compared with what it gives."""

import numpy as np
import pytest

from gpuci.config.load import parse_project
from gpuci.errors import GpuciError
from gpuci.jobs.select_targets import CPU
from gpuci.jobs.selection import Selection
from gpuci.kernels.cpp.launches.reference_inputs import as_launched_there
from gpuci.kernels.discover import select_kernels
from gpuci.kernels.kind import KernelTests
from gpuci.kernels.references.evaluator.allclose import compare
from gpuci.kernels.references.evaluator.arrays import PIECE
from gpuci.kernels.references.evaluator.call import expected_outputs
from gpuci.kernels.references.find import reference_folder
from gpuci.kernels.references.messages import Argument, BadReference

KINDS = {"f": "float", "i": "int", "u": "uint", "b": "bool"}
RANDOM = np.random.default_rng(1)
SIGNED = RANDOM.uniform(-1, 1, (256, 4096)).astype("f4")
POSITIVE = RANDOM.uniform(0.1, 0.9, 1 << 20).astype("f4")
SPREAD = np.exp(np.linspace(-10, 10, 1000))


def mismatches(actual, expected, kind=None, **tolerances):
    actual = np.atleast_1d(actual)
    kind = kind or KINDS[actual.dtype.kind]
    output = Argument("y", kind, actual.itemsize, 1, "out", size=actual.size, **tolerances)
    return list(compare(actual.ravel().view("u1"), np.asarray(expected), output))


def f4(values):
    return np.array(values, "f4")


def one_by_one(values):
    """The least accurate sum that a right kernel makes."""
    return np.cumsum(values, axis=-1, dtype="f4")[..., -1].copy()


def bfloat(values):
    return (f4(values).view("u4") >> 16).astype("u2")


@pytest.mark.parametrize(
    ("actual", "expected", "options"),
    [
        (one_by_one(POSITIVE), POSITIVE.sum(dtype="f8"), {}),
        (one_by_one(SIGNED), SIGNED.sum(1, "f8"), {}),
        (np.maximum(one_by_one(SIGNED), 0), np.maximum(SIGNED.sum(1, "f8"), 0), {}),
        (np.log(1 + f4(SPREAD)), np.log1p(SPREAD), {}),
        (f4([np.nan, np.inf, -np.inf, -0.0, 0]), [np.nan, 1e300, -np.inf, 0, 1e-40], {}),
        (SPREAD.astype("f2") * np.float16(1e-3), SPREAD * 1e-3, {}),
        (bfloat(SPREAD), SPREAD, {"kind": "bfloat"}),
        (f4([1 / 3]), [1 / 3], {"rtol": 0}),
        (f4([1.05, 0.01]), [1, 0], {"rtol": 0.1}),
        (np.array([3, -4], "i1"), [4, -5.0], {"atol": 1}),
        (np.array([True, False]), [1, 0], {}),
        (f4([1, 2, 3, 4]), [1 + 2j, 3 + 4j], {}),
    ],
)
def test_right_answers_pass(actual, expected, options):
    assert mismatches(actual, expected, **options) == []


@pytest.mark.parametrize(
    ("actual", "expected", "options"),
    [
        (one_by_one(POSITIVE[256:]), POSITIVE.sum(dtype="f8"), {}),
        (f4([0, 0]), [1e-20, -2e-20], {}),
        (f4(np.where(SPREAD < 1e-4, 0, SPREAD)), SPREAD, {}),
        (f4([1e9, 2]), [1e9, 1], {}),
        (f4([1, 1e-30]), [0, 0], {}),
        (f4([np.nan, 1]), [1, 1], {"atol": 1e30}),
        (f4([1, 1]), [np.nan, 1], {}),
        (f4([1e38]), [np.inf], {}),
        (f4([-np.inf]), [np.inf], {}),
        (f4(SPREAD).astype("f8"), SPREAD, {}),
        (np.array([1.01], "f2"), [1], {}),
        (bfloat([1.05]), [1], {"kind": "bfloat"}),
        (f4([1 + 2e-7]), [1], {"rtol": 0}),
        (np.array([2**63 + 1], "u8"), np.array([2**63], "u8"), {}),
        (np.array([-1], "i4"), [2**32 - 1], {}),
        (np.array([2], "i4"), [2.5], {}),
        (np.array([True]), [False], {}),
    ],
)
def test_wrong_answers_do_not(actual, expected, options):
    assert len(mismatches(actual, expected, **options)) == 1


def test_the_worst_is_the_furthest_out_of_tolerance_in_the_reference_s_shape():
    expected = np.ones((3, PIECE))
    expected[0, 0] = 1000
    actual = f4(expected)
    actual[0, 0], actual[1, 1], actual[2, 7] = 1010, 1.1, 1.5
    (found,) = mismatches(actual, np.asfortranarray(expected))
    assert (found.differing, found.total, found.index) == (3, 3 * PIECE, [2, 7])
    assert (found.actual, found.expected, found.tolerance) == ("1.5", "1.0", "0.0001")


def test_a_struct_is_compared_field_by_field():
    layout = np.dtype([("tag", "i1"), ("at", "f4", 2)], align=True)
    expected, actual = np.ones(3, layout), np.full(3 * 12, 7, "u1").view(layout)
    actual["tag"], actual["at"] = [1, 1, 2], 1.00001
    output = Argument("y", "other", 12, 1, "out", size=3)
    (found,) = compare(actual.view("u1"), expected, output)
    assert (found.buffer, found.index) == ("y.tag", [2])


@pytest.mark.parametrize(
    ("expected", "message"),
    [
        (np.ones((2, 2)), r"4 values for `y`, in the shape \(2, 2\), but it holds 2"),
        (["a", "b"], "not numbers"),
        ([np.nan, np.nan], "only NaN"),
    ],
)
def test_what_cannot_be_compared(expected, message):
    with pytest.raises(BadReference, match=message):
        mismatches(f4([np.nan, np.nan]), expected)


ARGUMENTS = [
    Argument("in", "float", 4, 1, "in", size=2, low=3, high=3),
    Argument("y", "float", 4, 1, "out", size=2),
    Argument("count", "int", 4, 1, "inout", size=1, low=5, high=5),
    Argument("n", "int", 4, 1, value="02000000"),
]


def fills(in_, y, count):
    y[:] = in_
    count += 1


def fills_one(in_, /, y, scale=1, *, tile):
    y[:] = in_ * scale
    return {"count": tile - 10}


def fills_half(y):
    y[0] = 1


@pytest.mark.parametrize(
    "function",
    [
        lambda in_, count: (in_, count + 1),
        lambda n, params: {"count": params["tile"] - 10, "y": [n + 1] * n},
        lambda **given: [given["in_"], 6],
        fills,
        fills_one,
    ],
)
def test_ways_to_give_the_outputs(function):
    outputs = expected_outputs(function, ARGUMENTS, {"tile": 16, "n": 99})
    assert {name: each.ravel().tolist() for name, each in outputs.items()} == {
        "y": [3, 3],
        "count": [6],
    }


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda y, count: None, "returned nothing, and filled no output"),
        (lambda in_: in_, "returned 1 value, but the outputs are: y, count"),
        (lambda in_, count: {"y": in_}, "gave nothing for `count`"),
        (lambda count, y: count.fill(1), "gave nothing for `y`"),
        (lambda in_: {"in": in_}, "`in`, which is not an `out` or `inout` buffer"),
        (lambda: (None, None), "None for every output"),
        (lambda: ([1, [2]], 1), "not an array"),
        (lambda cuont: 1, "Did you mean `count`"),
        (fills_half, r"left 1 of 2 values of `y` unwritten, first at y\[1\]"),
    ],
)
def test_a_function_that_does_not_give_them(function, message):
    with pytest.raises(BadReference, match=message):
        expected_outputs(function, ARGUMENTS, {})


def project_with(folder, *lines, mode="out"):
    text = "kernels:\n- files: k.cu\n  launches:\n  - kernel: k\n    grid: 1\n    block: 1\n"
    text += "".join(f"    {line}\n" for line in (f"args: {{y: {{size: 1, mode: {mode}}}}}", *lines))
    return parse_project(text.encode(), "gpuci.yml", folder)


@pytest.mark.parametrize(
    ("lines", "mode", "message"),
    [
        (["reference: ref.py"], "out", "8: .*Write file.py:function, cpu or base"),
        (["reference: CPU"], "in", "8: .*no output to compare"),
        (["rtol: 1e-3"], "out", "8: .*no `reference`"),
        (["reference: base", "atol: -1"], "out", "9: .*cannot be negative"),
        (["reference: gone.py:f"], "out", "8: .*gone.py: No such file"),
        (["reference: ref.py::scael"], "out", "8: .*no function `scael`. Did you mean `scale`"),
        (["reference: bad.py:f"], "out", "8: .*bad.py:2 is not valid Python"),
    ],
)
def test_mistakes_are_named_with_the_config_s_line(tmp_path, lines, mode, message):
    files = {"k.cu": "", "ref.py": "def scale(): scael = 1", "bad.py": "\ndef f(:"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)

    def start():
        project = project_with(tmp_path, *lines, mode=mode)
        with reference_folder(project, select_kernels(project, []).values(), None):
            pass

    with pytest.raises(GpuciError, match=f"^gpuci.yml:{message}"):
        start()


def test_untrusted_code_does_not_leave_its_container_as_a_reference(tmp_path):
    (tmp_path / "k.cu").touch()

    def folder(config, is_trusted):
        project = parse_project(b"kernels: k.cu\n" + config, "gpuci.yml", tmp_path)
        kind, selection = KernelTests(), Selection(targets=[CPU], untrusted=not is_trusted)
        with kind.opened(kind.plan(project, selection).jobs, project, selection) as (job,):
            return job.reference_folder

    boxed = b"container: {image: box}"
    assert [folder(boxed, False), folder(boxed, True), folder(b"", False)] == [
        None,
        *[tmp_path] * 2,
    ]


def test_the_base_keeps_its_own_grid_for_the_same_arguments(tmp_path):
    def launch(*lines, **changes):
        (entry,) = project_with(tmp_path, *lines).config.kernels[0].launches
        return entry.model_copy(update=changes).expand()[0]

    ours = launch("reference: base")
    retiled, other = launch(kernel="k<16>", grid=["4"]), launch(grid=["9"], args={})
    chosen = as_launched_there(ours, [other, retiled])
    assert (chosen, chosen.reference) == (retiled, ours.reference)
    assert as_launched_there(ours, [other]) == ours


def test_a_mask_does_not_loosen_the_other_values():
    expected = np.concatenate([np.full(900, -1e9), np.linspace(0.1, 0.9, 100)])
    actual = f4(expected)
    actual[-1] = 1000
    (found,) = mismatches(actual, expected)
    assert (found.differing, found.index) == (1, [999])
