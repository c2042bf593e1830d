"""A SIMD vector type for compiled loops.

numba's own vectoriser works on one innermost loop and keeps running sums in memory. `Lanes`
holds them in registers, and gives every element the same arithmetic wherever it lies in an
array, which makes results independent of how rows are chunked. LLVM maps it to any processor.

numba notices changes only in the file that defines a cached function. After editing this one,
delete the `*.nbi` files in `__pycache__`.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANE_BYTES = 128
"""The size of a vector: four AVX registers, so that their latencies overlap."""

WIDEST = LANE_BYTES // 4
"""Rows padded to a multiple of this hold whole vectors in either precision."""

TAGS = 4096
"""`tagged` can mark positions below this."""

# Coefficients of 2^r on [-1/2, 1/2], constant first: a minimax fit for float32 (relative error
# 1e-7) and the Taylor series for float64.
_EXP2_SERIES = {
    32: [1.0, 0.693146977, 0.24022242, 0.0555073401, 0.00967151662, 0.00132646759],
    64: [math.log(2) ** power / math.factorial(power) for power in range(13)],
}
_MANTISSA_BITS = {32: 23, 64: 52}
# Far enough above the denormal numbers, which are slow, that products stay clear of them too.
_MOST_HALVINGS = {32: 60.0, 64: 500.0}


class Lanes(types.Type):  # type: ignore[misc]
    """The numba type of a vector. `+ - * /` work on two vectors, or a vector and a number."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.bits: int = dtype.bitwidth
        self.count = LANE_BYTES * 8 // self.bits
        self.floats = ir.VectorType(
            ir.FloatType() if self.bits == 32 else ir.DoubleType(), self.count
        )
        self.integers = ir.VectorType(ir.IntType(self.bits), self.count)
        super().__init__(name=f"Lanes({dtype})")


register_model(Lanes)(lambda manager, lanes: models.PrimitiveModel(manager, lanes, lanes.floats))


def _operation(typer: Callable[..., Any]) -> Any:
    """Make a function that returns (signature, code generator) callable from compiled code."""
    return intrinsic(typer)


def _repeat(builder: Any, vector_type: Any, value: Any) -> Any:
    first = builder.insert_element(vector_type(None), value, ir.IntType(32)(0))
    everywhere = ir.VectorType(ir.IntType(32), vector_type.count)(None)
    return builder.shuffle_vector(first, first, everywhere)


def _call(builder: Any, name: str, lanes: Lanes, *arguments: Any, returns: Any = None) -> Any:
    signature = ir.FunctionType(returns or lanes.floats, [lanes.floats] * len(arguments))
    full_name = f"llvm.{name}.v{lanes.count}f{lanes.bits}"
    function = builder.module.declare_intrinsic(full_name, fnty=signature)
    return builder.call(function, arguments, fastmath=("nnan",) if returns else ())


def _elementwise(emit: Callable[..., Any]) -> Callable[..., Any]:
    """A code generator that spreads any plain numbers over the lanes, then calls `emit`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = signature.return_type
        vectors = [
            value
            if isinstance(kind, Lanes)
            else _repeat(builder, lanes.floats, context.cast(builder, value, kind, lanes.dtype))
            for value, kind in zip(arguments, signature.args, strict=True)
        ]
        return emit(builder, lanes, *vectors)

    return generate


def _define_operator(symbol: Any, instruction: str) -> None:
    def result_type(left: Any, right: Any) -> Any:
        return next((kind for kind in (left, right) if isinstance(kind, Lanes)), None)

    type_callable(symbol)(lambda context: result_type)
    generate = _elementwise(lambda builder, lanes, a, b: getattr(builder, instruction)(a, b))
    for operands in (Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes):
        lower_builtin(symbol, *operands)(generate)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


def _address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), Lanes(array_type.dtype).floats.as_pointer())


@_operation
def width(typing: Any, array: Any) -> Any:
    """How many of this array's elements fill a vector."""
    return types.intp(array), lambda context, *_: context.get_constant(
        types.intp, Lanes(array.dtype).count
    )


@_operation
def filled(typing: Any, array: Any, number: Any) -> Any:
    """A vector of the array's precision with the number in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = context.cast(builder, arguments[1], signature.args[1], array.dtype)
        return _repeat(builder, signature.return_type.floats, value)

    return Lanes(array.dtype)(array, number), generate


@_operation
def load(typing: Any, array: Any, offset: Any) -> Any:
    """The vector at a flat offset in a C-contiguous array. Bounds are not checked."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, array, *arguments), align=4)

    return Lanes(array.dtype)(array, types.intp), generate


@_operation
def store(typing: Any, array: Any, offset: Any, vector: Any) -> Any:
    """Write a vector at a flat offset in a C-contiguous array. Bounds are not checked."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, array, *arguments[:2]), align=4)

    return types.none(array, types.intp, vector), generate


@_operation
def multiply_add(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c, in one instruction where the processor has it."""
    return a(a, b, c), _elementwise(
        lambda builder, lanes, *vectors: _call(builder, "fmuladd", lanes, *vectors)
    )


@_operation
def root(typing: Any, a: Any) -> Any:
    """The square root."""
    return a(a), _elementwise(lambda builder, lanes, x: _call(builder, "sqrt", lanes, x))


@_operation
def larger(typing: Any, a: Any, b: Any) -> Any:
    """The larger of the two in each lane."""
    return a(a, b), _elementwise(
        lambda builder, lanes, x, y: builder.select(builder.fcmp_ordered(">", x, y), x, y)
    )


def _emit_half_power(builder: Any, lanes: Lanes, power: Any) -> Any:
    def constant(value: float) -> Any:
        return lanes.floats([value] * lanes.count)

    most = constant(_MOST_HALVINGS[lanes.bits])
    power = builder.select(builder.fcmp_ordered("<", power, most), power, most)
    # Adding 1.5 * 2^mantissa rounds to a whole number and leaves it in the lowest bits.
    mantissa = _MANTISSA_BITS[lanes.bits]
    rounder = constant(1.5 * 2.0**mantissa)
    whole = builder.fsub(rounder, power)
    fraction = builder.fsub(builder.fsub(rounder, whole), power)
    *lower, value = map(constant, _EXP2_SERIES[lanes.bits])
    for coefficient in reversed(lower):
        value = _call(builder, "fmuladd", lanes, value, fraction, coefficient)
    exponent = builder.shl(
        builder.bitcast(whole, lanes.integers), lanes.integers([mantissa] * lanes.count)
    )
    scaled = builder.add(builder.bitcast(value, lanes.integers), exponent)
    return builder.bitcast(scaled, lanes.floats)


@_operation
def half_power(typing: Any, power: Any) -> Any:
    """2^-power, for powers above -100. A call to the C library would work lane by lane."""
    return power(power), _elementwise(_emit_half_power)


@_operation
def tagged(typing: Any, vector: Any, offset: Any) -> Any:
    """Finite values with their lowest bits replaced by offset + lane, for `tag_of_largest`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        integers = vector.integers
        start = _repeat(builder, integers, builder.trunc(arguments[1], integers.element))
        tags = builder.or_(start, integers(list(range(vector.count))))
        bits = builder.bitcast(arguments[0], integers)
        kept = builder.and_(bits, integers([-TAGS] * vector.count))
        return builder.bitcast(builder.or_(kept, tags), vector.floats)

    return vector(vector, types.intp), generate


def _emit_largest(builder: Any, lanes: Lanes, vector: Any) -> Any:
    return _call(builder, "vector.reduce.fmax", lanes, vector, returns=lanes.floats.element)


@_operation
def largest(typing: Any, vector: Any) -> Any:
    """The value in the largest lane."""
    return vector.dtype(vector), lambda context, builder, signature, arguments: _emit_largest(
        builder, vector, *arguments
    )


@_operation
def tag_of_largest(typing: Any, vector: Any) -> Any:
    """The position that `tagged` left in the largest lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        integer = vector.integers.element
        bits = builder.bitcast(_emit_largest(builder, vector, *arguments), integer)
        return builder.zext(
            builder.and_(bits, integer(TAGS - 1)), context.get_value_type(types.intp)
        )

    return types.intp(vector), generate
