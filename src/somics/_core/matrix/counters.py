"""A vector of byte counters for numba kernels. Four times as many fit into a register as of float32.

Which counters are meant is told by a row of `N_BYTES` bytes: counter `i` by bit `i // N_BYTES` of byte `i % N_BYTES`.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from somics._core.matrix.simd import VectorType, broadcast, row_pointer

N_BYTES = 16
N_COUNTERS = 8 * N_BYTES
_IR_ROW = ir.VectorType(ir.IntType(16), N_BYTES // 2)
_IR_PAIRS = ir.VectorType(ir.IntType(16), N_COUNTERS // 2)
_IR_COUNTERS = ir.VectorType(ir.IntType(8), N_COUNTERS)
_IR_SUMS = ir.VectorType(ir.FloatType(), N_COUNTERS)
_counters = VectorType("somics_counters", _IR_COUNTERS)


def _flags(context: Any, builder: Any, bits_type: Any, bits: Any, row: Any) -> Any:
    """Generate a byte of 0 or 1 for each counter. They come in pairs, as processors shift and multiply no less."""
    pairs = builder.load(row_pointer(context, builder, bits_type, bits, row, _IR_ROW), align=1, typ=_IR_ROW)
    bit, pair = zip(*(divmod(i, _IR_ROW.count) for i in range(_IR_PAIRS.count)), strict=True)
    repeated = builder.shuffle_vector(pairs, pairs, ir.VectorType(ir.IntType(32), len(pair))(list(pair)))
    return builder.and_(builder.lshr(repeated, _IR_PAIRS(list(bit))), _IR_PAIRS([0x0101] * len(pair)))


def _add_to_row(context: Any, builder: Any, sums_type: Any, sums: Any, row: Any, values: Any) -> None:
    address = row_pointer(context, builder, sums_type, sums, row, _IR_SUMS)
    builder.store(builder.fadd(builder.load(address, align=4, typ=_IR_SUMS), values), address, align=4)


@intrinsic
def zero_counters(_: Any) -> Any:
    """Return counters at 0."""
    return _counters(), lambda *_: _IR_COUNTERS(None)


@intrinsic
def count_where(_: Any, counters: Any, count: Any, bits: Any, feature: Any) -> Any:
    """Return `counters`, with `count` added to those that `bits[feature]` marks. They must not pass 255."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        counts = broadcast(builder, args[1], _IR_PAIRS.count)
        added = builder.mul(_flags(context, builder, bits, *args[2:]), counts)
        return builder.add(args[0], builder.bitcast(added, _IR_COUNTERS))

    return _counters(_counters, types.uint16, bits, types.intp), generate


@intrinsic
def add_counters(_: Any, sums: Any, row: Any, counters: Any) -> Any:
    """Add the counters to `sums[row]` of a C-ordered float32 array with `N_COUNTERS` columns."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        _add_to_row(context, builder, sums, args[0], args[1], builder.uitofp(args[2], _IR_SUMS))

    return types.void(sums, types.intp, _counters), generate


@intrinsic
def add_where(_: Any, sums: Any, row: Any, value: Any, bits: Any, feature: Any) -> Any:
    """Add a value that no counter can hold to the columns of `sums[row]` that `bits[feature]` marks."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        flags = builder.bitcast(_flags(context, builder, bits, *args[3:]), _IR_COUNTERS)
        are_set = builder.icmp_unsigned("!=", flags, _IR_COUNTERS(None))
        values = builder.select(are_set, broadcast(builder, args[2], N_COUNTERS), _IR_SUMS(None))
        _add_to_row(context, builder, sums, args[0], args[1], values)

    return types.void(sums, types.intp, types.float32, bits, types.intp), generate
