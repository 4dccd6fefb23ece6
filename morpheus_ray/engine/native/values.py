"""Arithmetic that is written once and works on three things: numbers, NumPy arrays, and values in emitted code.

On numbers and arrays it computes, which also folds constants. On a `Value` it emits an instruction.
"""

from __future__ import annotations

import struct
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

Num = Any  # a number, an array or a Value
RANKS = ("i1", "i64", "double")
_PLAIN_KINDS = {bool: "i1", int: "i64", float: "double", np.float64: "double"}


class Emitter(Protocol):
    def emit(self, kind: str, instruction: str) -> Value: ...

    def call_on_floats(self, name: str, *arguments: Num) -> Value: ...


def _binary(on_floats: str, on_integers: str, reflected: bool = False) -> Callable[[Value, Num], Value]:
    def operate(self: Value, other: Num) -> Value:
        is_bitwise = not on_floats
        kind = max(
            self.kind, kind_of(other), "i1" if is_bitwise else "i64" if on_integers else "double", key=RANKS.index
        )
        left, right = (other, self) if reflected else (self, other)
        opcode = on_floats if kind == "double" else on_integers
        result = "i1" if "cmp" in opcode else kind
        return self.code.emit(result, f"{opcode} {kind} {operand(left, kind)}, {operand(right, kind)}")

    return operate


class Value:
    """A register. Integers wrap; `>>` shifts in zeros; `//` and `%` are for integers that are not negative."""

    __array_ufunc__ = None  # so that NumPy's scalars defer to the operators below
    __slots__ = ("code", "kind", "name")

    def __init__(self, code: Emitter, kind: str, name: str) -> None:
        self.code, self.kind, self.name = code, kind, name

    __add__, __radd__ = _binary("fadd", "add"), _binary("fadd", "add", reflected=True)
    __sub__, __rsub__ = _binary("fsub", "sub"), _binary("fsub", "sub", reflected=True)
    __mul__, __rmul__ = _binary("fmul", "mul"), _binary("fmul", "mul", reflected=True)
    __truediv__, __rtruediv__ = _binary("fdiv", ""), _binary("fdiv", "", reflected=True)
    __floordiv__, __mod__, __rshift__ = _binary("", "udiv"), _binary("", "urem"), _binary("", "lshr")
    __and__ = __rand__ = _binary("", "and")
    __or__ = __ror__ = _binary("", "or")
    __xor__ = __rxor__ = _binary("", "xor")
    __lt__, __le__ = _binary("fcmp olt", "icmp slt"), _binary("fcmp ole", "icmp sle")
    __gt__, __ge__ = _binary("fcmp ogt", "icmp sgt"), _binary("fcmp oge", "icmp sge")
    __eq__, __ne__ = _binary("fcmp oeq", "icmp eq"), _binary("fcmp une", "icmp ne")  # type: ignore[assignment]
    add_in_any_order = _binary("fadd reassoc", "add")

    def __neg__(self) -> Value:
        return self.code.emit("double", f"fneg double {self.name}") if self.kind == "double" else 0 - self

    def __abs__(self) -> Num:
        return apply("fabs", self)

    def __bool__(self) -> bool:
        raise TypeError("emitted code branches with Code.when or where")


def kind_of(value: Num) -> str:
    if isinstance(value, Value):
        return value.kind
    if type(value) in _PLAIN_KINDS:
        return _PLAIN_KINDS[type(value)]
    return {"b": "i1", "f": "double"}.get(np.asarray(value).dtype.kind, "i64")


def operand(value: Num, kind: str) -> str:
    """How an instruction that takes `kind` spells the value, which is widened as needed."""
    if not isinstance(value, Value):
        return f"0x{struct.pack('>d', value).hex()}" if kind == "double" else str(int(value))
    if value.kind == kind:
        return value.name
    opcode = {("i1", "i64"): "zext", ("i1", "double"): "uitofp", ("i64", "double"): "sitofp"}[value.kind, kind]
    return value.code.emit(kind, f"{opcode} {value.kind} {value.name} to {kind}").name


def _emitter(*values: Num) -> Emitter | None:
    return next((value.code for value in values if isinstance(value, Value)), None)


def where(condition: Num, if_true: Num, if_false: Num) -> Num:
    if isinstance(condition, Value):
        kind = max(kind_of(if_true), kind_of(if_false), key=RANKS.index)
        choices = f"{kind} {operand(if_true, kind)}, {kind} {operand(if_false, kind)}"
        return condition.code.emit(kind, f"select i1 {condition.name}, {choices}")
    if np.ndim(condition) == 0:
        return if_true if condition else if_false
    return np.where(condition, if_true, if_false)


def negate(condition: Num) -> Num:
    return condition ^ True


def minimum(a: Num, b: Num) -> Num:
    return where(b < a, b, a)


def maximum(a: Num, b: Num) -> Num:
    return where(b > a, b, a)


def to_float(value: Num) -> Num:
    if isinstance(value, Value):
        return Value(value.code, "double", operand(value, "double"))
    return np.float64(value)


def to_int(value: Num, low: int, high: int) -> Num:
    """Truncates and clamps, so that the result is a safe index even for NaN."""
    return truncated(to_float(minimum(where(value > low, value, float(low)), float(high))))


def truncated(value: Num) -> Num:
    """For a float that is known to fit an integer."""
    if isinstance(value, Value):
        return value.code.emit("i64", f"fptosi double {value.name} to i64")
    return np.int64(value)


_INTRINSICS = {"fabs", "sqrt", "floor", "ceil", "exp", "log", "log2", "log10", "sin", "cos"}


def apply(name: str, *arguments: Num) -> Num:
    """A function of C's maths library."""
    if (code := _emitter(*arguments)) is None:
        return getattr(np, name)(*map(np.float64, arguments))
    return code.call_on_floats(f"llvm.{name}.f64" if name in _INTRINSICS else name, *arguments)
