"""python -m gpuci.kernels.references.evaluator QUESTION ANSWER, which are JSON files."""

import dataclasses
import json
import os
import sys
import traceback
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from gpuci.kernels.references.evaluator.allclose import compare
from gpuci.kernels.references.evaluator.arrays import Array, decode, shape_of
from gpuci.kernels.references.evaluator.call import expected_outputs, load
from gpuci.kernels.references.messages import Answer, Argument, BadReference, Mismatch, Question


def answer(question: Question) -> Answer:
    outputs = [each for each in question.arguments if each.is_output]
    actual = _read_dump(question.actual, outputs)
    mismatches: list[Mismatch] = []
    try:
        expected = _expected(question, outputs)
        for output in outputs:
            if (wanted := expected[output.name]) is not None:
                mismatches += compare(actual[output.name], wanted, output)
    except BadReference as error:
        return Answer(problem=str(error))
    return Answer(mismatches, [name for name, value in expected.items() if value is None])


def _expected(question: Question, outputs: Sequence[Argument]) -> Mapping[str, Array | None]:
    if question.folder:
        return _call(question, Path(question.folder))
    other = _read_dump(question.expected, outputs)
    return {each.name: decode(other[each.name], each).reshape(shape_of(each)) for each in outputs}


def _read_dump(path: str, outputs: Sequence[Argument]) -> dict[str, Array]:
    whole, parts = np.asarray(np.memmap(path, np.uint8, mode="r")), {}
    for output in outputs:
        parts[output.name], whole = whole[: output.bytes], whole[output.bytes :]
    return parts


def _call(question: Question, folder: Path) -> dict[str, Array | None]:
    sys.dont_write_bytecode = True  # it would go into the user's project
    os.chdir(folder)
    try:
        function = load(folder, question.expected)
        return expected_outputs(function, question.arguments, question.params)
    except BadReference:
        raise
    except BaseException as error:
        raise BadReference(_explain(error, folder)) from None


def _explain(error: BaseException, folder: Path) -> str:
    """Also prints the traceback, from where the user's code starts."""
    report = traceback.TracebackException.from_exception(error)
    ours = (str(Path(__file__).parent), "<frozen", str(Path(os.__file__).with_name("importlib")))
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(ours)]
    print("".join(report.format()), file=sys.stderr)
    if isinstance(error, SystemExit):
        return f"called exit({error.code!r}). Have it return the outputs"
    places = [
        f" at {Path(frame.filename).relative_to(folder)}:{frame.lineno}"
        for frame in report.stack
        if Path(frame.filename).is_relative_to(folder) and "-packages" not in frame.filename
    ]
    text = f"raised {type(error).__name__}{''.join(places[-1:])}: {error}".removesuffix(": ")
    if isinstance(error, ModuleNotFoundError):
        text += f". It runs on gpuci's own Python, {sys.executable}, so install that there"
    return text[:2000]


def main(question_file: str, answer_file: str) -> None:
    fields = json.loads(Path(question_file).read_bytes())
    fields["arguments"] = [Argument(**each) for each in fields["arguments"]]
    Path(answer_file).write_text(json.dumps(dataclasses.asdict(answer(Question(**fields)))))
    # A thread that the function left running must not hold up the run.
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
