"""A vector of `LANES` float32 values for numba kernels.

numba keeps a short accumulator array in memory and rechecks it for overlap at every step. As one value it stays in
registers, which makes sparse products about five times faster. LLVM splits it to fit whatever CPU it runs on.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 32
VECTOR_BYTES = 4 * LANES
_CACHE_LINE = 64
_IR_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class VectorType(types.Type):
    """Tells numba of one of LLVM's vectors."""

    def __init__(self, name: str, ir_type: ir.VectorType) -> None:
        super().__init__(name)
        self.ir_type = ir_type


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, numba_type.ir_type)


_vector = VectorType("somics_vector", _IR_VECTOR)


def broadcast(builder: Any, value: Any, n_lanes: int = LANES) -> Any:
    """Generate a vector with `value` in every lane."""
    first_lane = builder.insert_element(ir.VectorType(value.type, n_lanes)(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first_lane, first_lane, ir.VectorType(ir.IntType(32), n_lanes)(None))


def row_pointer(context: Any, builder: Any, array_type: Any, array: Any, row: Any, row_type: Any) -> Any:
    """Generate the address of a row of a C-ordered array whose rows are vectors."""
    first = builder.bitcast(context.make_array(array_type)(context, builder, array).data, row_type.as_pointer())
    return builder.gep(first, [row], source_etype=row_type)


@intrinsic
def load_vector(_: Any, panel: Any, row: Any) -> Any:
    """Return `panel[row]` of a C-ordered float32 array with `LANES` columns."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(row_pointer(context, builder, panel, args[0], args[1], _IR_VECTOR), align=4, typ=_IR_VECTOR)

    return _vector(panel, types.intp), generate


@intrinsic
def store_vector(_: Any, panel: Any, row: Any, vector: Any) -> Any:
    """Set `panel[row]`."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        builder.store(args[2], row_pointer(context, builder, panel, args[0], args[1], _IR_VECTOR), align=4)

    return types.void(panel, types.intp, _vector), generate


@intrinsic
def add_scaled(_: Any, total: Any, factor: Any, vector: Any) -> Any:
    """Return `total + factor * vector`."""

    def generate(_context: Any, builder: Any, _: Any, args: Any) -> Any:
        product = builder.fmul(broadcast(builder, args[1]), args[2], flags=["contract"])
        return builder.fadd(args[0], product, flags=["contract"])

    return _vector(_vector, types.float32, _vector), generate


@intrinsic
def zeros(_: Any) -> Any:
    """Return a vector of zeros."""
    return _vector(), lambda *_: _IR_VECTOR(None)


@intrinsic
def filled(_: Any, value: Any) -> Any:
    """Return a vector with `value` in every lane."""
    return _vector(types.float32), lambda _context, builder, _, args: broadcast(builder, args[0])


@intrinsic
def where_above(_: Any, left: Any, right: Any, if_above: Any, otherwise: Any) -> Any:
    """Return `np.where(left > right, if_above, otherwise)`."""

    def generate(_context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", args[0], args[1]), args[2], args[3])

    return _vector(_vector, _vector, _vector, _vector), generate


@intrinsic
def any_above(_: Any, vector: Any, limit: Any) -> Any:
    """Return whether any lane is greater than `limit`."""

    def generate(_context: Any, builder: Any, _: Any, args: Any) -> Any:
        lanes = builder.bitcast(builder.fcmp_ordered(">", args[0], broadcast(builder, args[1])), ir.IntType(LANES))
        return builder.icmp_unsigned("!=", lanes, ir.IntType(LANES)(0))

    return types.boolean(_vector, types.float32), generate


@intrinsic
def prefetch(_: Any, array: Any, position: Any) -> Any:
    """Start loading `array[position]` into the cache. The position may be past the end."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        item = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
        flag = ir.IntType(32)
        signature = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, flag, flag, flag])
        function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        to_read, keep_close, is_data = flag(0), flag(3), flag(1)
        builder.call(function, [builder.bitcast(item, cgutils.voidptr_t), to_read, keep_close, is_data])

    return types.void(array, types.intp), generate


def zero_panels(n_rows: int, n_columns: int) -> np.ndarray:
    """Return panels × rows × `LANES` zeros with room for `n_columns`, so placed that no row straddles cache lines."""
    shape = (math.ceil(n_columns / LANES), n_rows, LANES)
    size = shape[0] * n_rows * LANES
    buffer = np.zeros(size + _CACHE_LINE, dtype=np.float32)
    start = -buffer.ctypes.data % _CACHE_LINE // buffer.itemsize
    return buffer[start : start + size].reshape(shape)


def to_panels(matrix: np.ndarray) -> np.ndarray:
    """Cut a matrix into panels of `LANES` columns, the last one padded with zeros."""
    panels = zero_panels(*matrix.shape)
    for panel, start in zip(panels, range(0, matrix.shape[1], LANES), strict=True):
        columns = matrix[:, start : start + LANES]
        panel[:, : columns.shape[1]] = columns
    return panels


def from_panels(panels: np.ndarray, n_columns: int) -> np.ndarray:
    """Undo `to_panels`."""
    n_panels, n_rows, width = panels.shape
    side_by_side = panels.transpose(1, 0, 2).reshape(n_rows, n_panels * width)
    return side_by_side[:, :n_columns]
