"""Formulas that users type, such as `8*threads+128` or `TILE <= 64`, evaluated without `eval`."""

import ast
import functools
import math
import operator
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any

from launchcfg.model.errors import InputError
from launchcfg.model.integers import whole_number

_MAX_POWER_BITS = 128

Values = Mapping[str, Any]
_Term = Callable[[Values], Any]


def _shift(number: int, bits: int) -> int:
    if bits > _MAX_POWER_BITS:
        raise OverflowError
    return number << bits


def _power(base: float, exponent: float) -> Any:
    if abs(base) > 1 and exponent * math.log2(abs(base)) > _MAX_POWER_BITS:
        raise OverflowError
    return base**exponent


def _of_numbers(operation: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    # Python's `*` would repeat a text, and its `%` would format one, to any length.
    return lambda left, right: operation(+left, +right)


def _divide(amount: float, step: float) -> float:
    # Exact where it can be: a float quotient loses digits above 2^53.
    quotient, rest = divmod(amount, step)
    return amount / step if rest else quotient


_BINARY: dict[type[ast.operator], Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: _of_numbers(operator.mul),
    ast.Div: _divide,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: _of_numbers(operator.mod),
    ast.Pow: _power,
    ast.LShift: _shift,
}
_UNARY: dict[type[ast.unaryop], Callable[[Any], Any]] = {
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": abs,
    "ceil": math.ceil,
    "floor": math.floor,
    "max": max,
    "min": min,
}
_COMPARISONS: dict[type[ast.cmpop], Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, items: item in items,
    ast.NotIn: lambda item, items: item not in items,
}


class Formula:
    """Numbers, the given names, `+ - * / // % ^ **`, brackets, abs, ceil, floor, min and max."""

    _MAX_CHARACTERS = 200

    def __init__(self, text: str, what: str, names: Collection[str] = ()) -> None:
        self.text = text.strip()
        self._what = what
        self._allowed = tuple(names)
        if len(self.text) > self._MAX_CHARACTERS:
            raise InputError(f"{what} is longer than {self._MAX_CHARACTERS} characters")
        self.names: set[str] = set()
        """The names that it uses."""
        try:
            # Nested functions, since a search evaluates one formula up to millions of times.
            self._evaluate = self._term(ast.parse(self._as_python(), mode="eval").body)
        except InputError:
            raise
        except (SyntaxError, ValueError, RecursionError):
            raise self._unreadable() from None

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.text, self._what, self._allowed)

    def value(self, values: Values | None = None) -> float:
        values = values or {}
        try:
            result: float = self._evaluate(values)
        except ZeroDivisionError:
            raise self._failed("divides by zero", values) from None
        except OverflowError:
            raise self._failed("is too large", values) from None
        except (TypeError, ValueError):
            if all(isinstance(values[name], int | float) for name in self.names):
                raise self._unreadable() from None
            raise self._failed("needs numbers", values) from None
        if isinstance(result, complex):
            raise self._unreadable()
        return result

    def whole_value(self, values: Values | None = None, *, minimum: int = 0) -> int:
        return whole_number(self.value(values), self._what, minimum=minimum)

    def _as_python(self) -> str:
        # Python's own `^` binds more loosely than `+`, so it must go before parsing.
        return self.text.replace("^", "**")

    def _unreadable(self) -> InputError:
        names = f" in {', '.join(self._allowed)}" if self._allowed else ", like 2^20"
        return InputError(f"{self._what} must be a number or arithmetic{names}, not {self.text!r}")

    def _failed(self, cause: str, values: Values) -> InputError:
        given = ", ".join(f"{name}={values[name]!r:.30}" for name in sorted(self.names))
        return InputError(f"{self._what} {self.text!r} {cause}{' at ' * bool(given)}{given}")

    def _term(self, node: ast.expr) -> _Term:
        match node:
            case ast.Constant(value) if type(value) in (int, float):
                return lambda _: value
            case ast.Name(name) if name in self._allowed:
                self.names.add(name)
                return operator.itemgetter(name)
            case ast.UnaryOp(sign, operand) if type(sign) in _UNARY:
                unary, inner = _UNARY[type(sign)], self._term(operand)
                return lambda values: unary(inner(values))
            case ast.BinOp(left, symbol, right) if type(symbol) in _BINARY:
                binary, first, second = _BINARY[type(symbol)], self._term(left), self._term(right)
                return lambda values: binary(first(values), second(values))
            case ast.Call(ast.Name(name), arguments, []) if name in _FUNCTIONS:
                function, terms = _FUNCTIONS[name], [self._term(each) for each in arguments]
                return lambda values: function(*[term(values) for term in terms])
        raise self._unreadable()


class Condition(Formula):
    """A formula that may also have comparisons, `in`, `and`, `or`, `not` and quoted text."""

    _MAX_CHARACTERS = 1000

    def clauses(self) -> list["Condition"]:
        """The conditions that it joins with `and`, or else itself."""
        match ast.parse(self._as_python(), mode="eval").body:
            case ast.BoolOp(ast.And(), parts):
                return [Condition(ast.unparse(part), self._what, self._allowed) for part in parts]
        return [self]

    def _as_python(self) -> str:
        # C's `&&` and `||` bind as `and` and `or` do. Its `!` does not bind as `not` does.
        text = super()._as_python().replace("&&", " and ").replace("||", " or ")
        return " ".join(text.splitlines())

    def _unreadable(self) -> InputError:
        return InputError(
            f"{self._what} must be a condition on {', '.join(self._allowed)}, made of arithmetic, "
            f"comparisons, `and`, `or` and `not`, not {self.text!r}"
        )

    def _term(self, node: ast.expr) -> _Term:
        match node:
            case ast.Constant(value) if value is None or type(value) in (bool, str):
                return lambda _: value
            case ast.Name(name) if name not in self._allowed:
                raise InputError(
                    f"{self._what} {self.text!r} names {name}, which is not a parameter: "
                    f"it may use {', '.join(self._allowed)}"
                )
            case ast.UnaryOp(ast.Not(), operand):
                inner = self._term(operand)
                return lambda values: not inner(values)
            case ast.BoolOp(symbol, operands):
                join = _both if isinstance(symbol, ast.And) else _either
                return functools.reduce(join, [self._term(each) for each in operands])
            case ast.Compare(left, symbols, rights):
                links = zip([left, *rights], symbols, rights, strict=False)
                return functools.reduce(_both, [self._comparison(*link) for link in links])
        return super()._term(node)

    def _comparison(self, left: ast.expr, symbol: ast.cmpop, right: ast.expr) -> _Term:
        if type(symbol) not in _COMPARISONS:
            raise self._unreadable()
        compare, first = _COMPARISONS[type(symbol)], self._term(left)
        if isinstance(right, ast.Tuple | ast.List | ast.Set):
            items = [self._term(each) for each in right.elts]
            return lambda values: compare(first(values), tuple(item(values) for item in items))
        second = self._term(right)
        return lambda values: compare(first(values), second(values))


def split_formulas(text: str) -> list[str]:
    """At the commas that are not a function's own."""
    return re.split(r",(?![^(]*\))", text)


def _both(first: _Term, second: _Term) -> _Term:
    return lambda values: first(values) and second(values)


def _either(first: _Term, second: _Term) -> _Term:
    return lambda values: first(values) or second(values)
