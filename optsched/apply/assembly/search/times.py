"""A time in each of several scenarios, as one SIMD vector, so that timing them all costs what timing one does.

These functions exist only in compiled code. An array of times has the scenarios along its last axis.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

SCENARIOS = 8
NEVER = -1e9  # earlier than any time, even with one added

Times = Any
_VECTOR = ir.VectorType(ir.FloatType(), SCENARIOS)
_Lowering = tuple[Any, Callable[..., Any]]


class _TimesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="Times")


_TIMES = _TimesType()


@register_model(_TimesType)
class _TimesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _TimesType) -> None:
        super().__init__(manager, kind, _VECTOR)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    row = context.cast(builder, arguments[1], signature.args[1], types.intp)
    offset = builder.mul(row, context.get_constant(types.intp, SCENARIOS))
    return builder.bitcast(cgutils.gep(builder, array.data, offset), _VECTOR.as_pointer())


def _load(_: Any, array: Any, row: Any) -> _Lowering:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _TIMES(array, row), lower


def _store(_: Any, array: Any, row: Any, times: Any) -> _Lowering:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(array, row, times), lower


def _everywhere(_: Any, number: Any) -> _Lowering:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector, value = ir.Constant(_VECTOR, None), context.cast(builder, arguments[0], number, types.float32)
        for scenario in range(SCENARIOS):
            vector = builder.insert_element(vector, value, ir.IntType(32)(scenario))
        return vector

    return _TIMES(number), lower


def _plus(_: Any, one: Any, other: Any) -> _Lowering:
    return _TIMES(one, other), lambda _context, builder, _signature, both: builder.fadd(*both)


def _later(_: Any, one: Any, other: Any) -> _Lowering:
    def lower(_context: Any, builder: Any, _signature: Any, both: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *both), *both)

    return _TIMES(one, other), lower


def _weighed(_: Any, times: Any, weights: Any) -> _Lowering:
    def lower(_context: Any, builder: Any, _signature: Any, both: Any) -> Any:
        products = builder.fmul(*(builder.fpext(each, ir.VectorType(ir.DoubleType(), SCENARIOS)) for each in both))
        total = ir.Constant(ir.DoubleType(), 0)
        for scenario in range(SCENARIOS):
            total = builder.fadd(total, builder.extract_element(products, ir.IntType(32)(scenario)))
        return total

    return types.float64(times, weights), lower


load: Callable[[Any, int], Times] = intrinsic(_load)  # a row of an array of float32
store: Callable[[Any, int, Times], None] = intrinsic(_store)
everywhere: Callable[[float], Times] = intrinsic(_everywhere)  # the same in each scenario
plus: Callable[[Times, Times], Times] = intrinsic(_plus)
later: Callable[[Times, Times], Times] = intrinsic(_later)
weighed: Callable[[Times, Times], float] = intrinsic(_weighed)  # the sum of the products
