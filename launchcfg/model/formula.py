"""Arithmetic that users type, such as `8*threads+128` or `2^20`, evaluated without `eval`."""

import ast
import math
import operator
from collections.abc import Callable, Collection, Mapping
from typing import Any

from launchcfg.model.errors import InputError
from launchcfg.model.integers import whole_number

MAX_CHARACTERS = 200
_MAX_POWER_BITS = 128


def _shift(number: int, bits: int) -> int:
    if bits > _MAX_POWER_BITS:
        raise OverflowError
    return number << bits


def _power(base: float, exponent: float) -> Any:
    if abs(base) > 1 and exponent * math.log2(abs(base)) > _MAX_POWER_BITS:
        raise OverflowError
    return base**exponent


def _divide(amount: float, step: float) -> float:
    # Exact where it can be: a float quotient loses digits above 2^53.
    return amount // step if amount % step == 0 else amount / step


_BINARY: dict[type[ast.operator], Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: _divide,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: _power,
    ast.LShift: _shift,
}
_UNARY: dict[type[ast.unaryop], Callable[[Any], Any]] = {
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "ceil": math.ceil,
    "floor": math.floor,
    "max": max,
    "min": min,
}


class Formula:
    """Numbers, the given names, `+ - * / // % ^ **`, brackets, and ceil, floor, min and max."""

    def __init__(self, text: str, what: str, names: Collection[str] = ()) -> None:
        self.text = text.strip()
        self._what = what
        self._allowed = tuple(names)
        if len(self.text) > MAX_CHARACTERS:
            raise InputError(f"{what} is longer than {MAX_CHARACTERS} characters")
        try:
            # Python's own `^` binds more loosely than `+`, so it must go before parsing.
            self._tree = ast.parse(self.text.replace("^", "**"), mode="eval").body
        except (SyntaxError, ValueError):
            raise self._unreadable() from None
        self.names: set[str] = set()
        """The names that it uses."""
        self._check(self._tree)

    def value(self, values: Mapping[str, float] | None = None) -> float:
        try:
            result = self._evaluate(self._tree, values or {})
        except ZeroDivisionError:
            raise InputError(f"{self._what} {self.text!r} divides by zero") from None
        except OverflowError:
            raise InputError(f"{self._what} {self.text!r} is too large") from None
        except (TypeError, ValueError):
            raise self._unreadable() from None
        if isinstance(result, complex):
            raise self._unreadable()
        return result

    def whole_value(self, values: Mapping[str, float] | None = None, *, minimum: int = 0) -> int:
        return whole_number(self.value(values), self._what, minimum=minimum)

    def _unreadable(self) -> InputError:
        names = f" in {', '.join(self._allowed)}" if self._allowed else ", like 2^20"
        return InputError(f"{self._what} must be a number or arithmetic{names}, not {self.text!r}")

    def _check(self, node: ast.expr) -> None:
        match node:
            case ast.Constant(value) if type(value) in (int, float):
                pass
            case ast.Name(name) if name in self._allowed:
                self.names.add(name)
            case ast.UnaryOp(sign, operand) if type(sign) in _UNARY:
                self._check(operand)
            case ast.BinOp(left, symbol, right) if type(symbol) in _BINARY:
                self._check(left)
                self._check(right)
            case ast.Call(ast.Name(name), arguments, []) if name in _FUNCTIONS:
                for argument in arguments:
                    self._check(argument)
            case _:
                raise self._unreadable()

    def _evaluate(self, node: Any, values: Mapping[str, float]) -> float:
        result: float
        if isinstance(node, ast.Name):
            result = values[node.id]
        elif isinstance(node, ast.UnaryOp):
            result = _UNARY[type(node.op)](self._evaluate(node.operand, values))
        elif isinstance(node, ast.BinOp):
            left, right = self._evaluate(node.left, values), self._evaluate(node.right, values)
            result = _BINARY[type(node.op)](left, right)
        elif hasattr(node, "func"):
            result = _FUNCTIONS[node.func.id](*(self._evaluate(a, values) for a in node.args))
        else:
            result = node.value
        return result
