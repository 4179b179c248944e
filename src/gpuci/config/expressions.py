"""The arithmetic of `launches:`. It is parsed and walked here, and never handed to eval."""

import ast
import math
import operator
from collections.abc import Callable, Mapping
from typing import Any

from gpuci.errors import did_you_mean

Number = int | float

_LONGEST = 200
_LARGEST_EXPONENT = 128
_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_FUNCTIONS: dict[str, Callable[[Number, Number], Number]] = {
    "ceil_div": lambda a, b: -(-a // b),
    "min": min,
    "max": max,
}


def evaluate(text: str, names: Mapping[str, Number | str]) -> Number:
    """Raises ValueError, with a message for the user."""
    if len(text) > _LONGEST:
        raise ValueError(f"an expression may have at most {_LONGEST} characters.")
    try:
        return _evaluate(ast.parse(text.strip(), mode="eval").body, names)
    except ZeroDivisionError:
        raise ValueError(f"`{text}` divides by zero.") from None
    except OverflowError:
        raise ValueError(f"`{text}` is too large.") from None
    except (SyntaxError, TypeError):
        if text.count("(") != text.count(")"):
            fix = "Inside [...] or {...}, put an expression that has a comma in quotes."
        else:
            fix = "Use numbers, params, + - * / // % ** << >>, ceil_div, min and max."
        raise ValueError(f"`{text}` is not arithmetic. {fix}") from None


def evaluate_whole(text: str, names: Mapping[str, Number | str], least: int, most: int) -> int:
    value = evaluate(text, names)
    if value != int(value):
        raise ValueError(f"`{text}` is {value}, not a whole number. Use ceil_div or //.")
    if not least <= value <= most:
        raise ValueError(f"`{text}` is {int(value):,}, outside {least:,} to {most:,}.")
    return int(value)


def _evaluate(node: ast.expr, names: Mapping[str, Number | str]) -> Number:
    value: Any
    match node:
        case ast.Constant(value=int() | float() as constant):
            value = constant
        case ast.Name(id="true" | "false" as word):
            value = int(word == "true")
        case ast.Name(id=name):
            if name not in names:
                raise ValueError(f"`{name}` is not in `params`. {did_you_mean(name, names)}")
            value = names[name]
        case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
            value = _OPERATORS[type(op)](_evaluate(operand, names))
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            a, b = _evaluate(left, names), _evaluate(right, names)
            if isinstance(op, ast.Pow | ast.LShift) and abs(b) > _LARGEST_EXPONENT:
                raise OverflowError
            value = _OPERATORS[type(op)](a, b)
        case ast.Call(ast.Name(id=name), [first, second], []) if name in _FUNCTIONS:
            value = _FUNCTIONS[name](_evaluate(first, names), _evaluate(second, names))
        case _:
            raise SyntaxError
    # Raises TypeError for a type name or a complex power.
    if not math.isfinite(value):
        raise OverflowError
    number: Number = value
    return number
