"""This module teaches numba three things that a processor does in very few instructions.

They are `int.bit_count` and `int.bit_length`, which numba lacks, and `network.evaluate`, as a sum of whole vectors.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload, overload_method

from hearts_arena.engine.network import SIGNS, WIDTH, evaluate

REPLACED = (evaluate,)


@intrinsic
def _ones(typing: Any, value: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, signature, args: builder.ctpop(args[0])


@intrinsic
def _leading_zeros(typing: Any, value: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, signature, args: builder.ctlz(args[0], cgutils.false_bit)


@intrinsic
def _evaluate(typing: Any, weights: Any, rows: Any) -> Any:
    stored, summed, wide = (ir.VectorType(ir.IntType(bits), WIDTH) for bits in (8, 16, 32))

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        table = builder.bitcast(context.make_array(weights)(context, builder, args[0]).data, stored.as_pointer())
        total = zero = ir.Constant(summed, None)
        for row in cgutils.unpack_tuple(builder, args[1]):
            total = builder.add(total, builder.sext(builder.load(builder.gep(table, [row]), align=1), summed))
        hidden = builder.select(builder.icmp_signed(">", total, zero), total, zero)
        signed = builder.mul(builder.sext(hidden, wide), ir.Constant(wide, SIGNS.tolist()))
        add_up = ir.FunctionType(wide.element, [wide])
        add_up = cgutils.get_or_insert_function(builder.module, add_up, f"llvm.vector.reduce.add.v{WIDTH}i32")
        return builder.call(add_up, [signed])

    return types.int32(weights, rows), generate


_INLINED = {"forceinline": True, "_nrt": False}
overload_method(types.Integer, "bit_count")(lambda value: lambda value: _ones(abs(value)))
overload_method(types.Integer, "bit_length")(lambda value: lambda value: 64 - _leading_zeros(abs(value)))
overload(evaluate, jit_options=_INLINED)(lambda weights, rows: lambda weights, rows: _evaluate(weights, rows))
