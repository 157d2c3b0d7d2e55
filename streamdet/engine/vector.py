"""The vector operations, for use inside kernels. This file and simd.py hold all of the project's LLVM code.

Arrays are C-contiguous and are addressed in bytes from their start. Nothing is checked.
"""

from collections.abc import Callable, Iterator
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from streamdet.engine.simd import CHAIN, I8, I32, I64, SIMD, call

RUN = 64
"""Dot products and copies work in whole runs of this many bytes."""

_SUMS, _BYTES = ir.VectorType(I32, SIMD.lanes), ir.VectorType(I8, 4 * SIMD.lanes)


def _operands(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> list[ir.Value]:
    """Arrays as byte pointers, and integers as 64 bits."""
    return [
        builder.bitcast(context.make_array(kind)(context, builder, value).data, I8.as_pointer())
        if isinstance(kind, types.Array)
        else context.cast(builder, value, kind, types.int64)
        for kind, value in zip(signature.args, arguments, strict=True)
    ]


def _at(builder: ir.IRBuilder, base: ir.Value, offset: ir.Value, kind: ir.Type) -> ir.Value:
    return builder.bitcast(builder.gep(base, [offset]), kind.as_pointer())


def _load(builder: ir.IRBuilder, base: ir.Value, offset: ir.Value, kind: ir.Type) -> ir.Value:
    return builder.load(_at(builder, base, offset, kind), align=1)


def _spread(builder: ir.IRBuilder, value: ir.Value, kind: ir.VectorType) -> ir.Value:
    single = builder.insert_element(kind(None), value, I32(0))
    return builder.shuffle_vector(single, single, ir.VectorType(I32, kind.count)(None))


def _lanewise(builder: ir.IRBuilder, name: str, first: ir.Value, second: ir.Value) -> ir.Value:
    return call(builder, f"llvm.{name}.v{first.type.count}{first.type.element}", first.type, first, second)


def _dot(
    builder: ir.IRBuilder, values: ir.Value, weights: ir.Value, size: ir.Value, encode: Callable[[ir.Value], ir.Value]
) -> ir.Value:
    total = cgutils.alloca_once_value(builder, _SUMS(None))
    with cgutils.for_range_slice(builder, I64(0), size, I64(RUN)) as (start, _):
        sums = _SUMS(None)  # a fresh chain for each run, so that runs overlap in the processor
        for part in range(0, RUN, _BYTES.count):
            at = builder.add(start, I64(part))
            encoded = encode(_load(builder, values, at, _BYTES))
            chain = SIMD.multiply_add(builder, SIMD.begin(sums), encoded, _load(builder, weights, at, _BYTES))
            sums = SIMD.end(builder, sums, chain)
        builder.store(builder.add(builder.load(total), sums), total)
    return builder.sext(call(builder, f"llvm.vector.reduce.add.v{SIMD.lanes}i32", I32, builder.load(total)), I64)


@intrinsic
def dot(_: Any, values: Any, weights: Any, start: Any, size: Any) -> Any:
    """Σ values[i] · weights[start + i] over `size` bytes, a multiple of RUN."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        values, weights, start, size = _operands(context, builder, signature, arguments)
        return _dot(builder, values, builder.gep(weights, [start]), size, lambda vector: vector)

    return types.int64(values, weights, start, size), generate


@intrinsic
def segment_dot(_: Any, values: Any, weights: Any, start: Any, size: Any, low: Any, width: Any) -> Any:
    """As `dot`, of clip(values - low, 0, width): one segment of a piecewise linear function of each value."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        values, weights, start, size, *bounds = _operands(context, builder, signature, arguments)
        low, width = (_spread(builder, builder.trunc(bound, I8), _BYTES) for bound in bounds)

        def encode(vector: ir.Value) -> ir.Value:
            return _lanewise(builder, "umin", _lanewise(builder, "usub.sat", vector, low), width)

        return _dot(builder, values, builder.gep(weights, [start]), size, encode)

    return types.int64(values, weights, start, size, low, width), generate


@intrinsic
def copy_runs(_: Any, source: Any, start: Any, target: Any, target_start: Any, size: Any) -> Any:
    """Copy `size` bytes, rounded up to whole runs: both arrays need room for that."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        source, start, target, target_start, size = _operands(context, builder, signature, arguments)
        run = ir.VectorType(I8, RUN)
        with cgutils.for_range_slice(builder, I64(0), size, I64(RUN)) as (done, _):
            content = _load(builder, source, builder.add(start, done), run)
            builder.store(content, _at(builder, target, builder.add(target_start, done), run), align=1)
        return context.get_dummy_value()

    return types.none(source, start, target, target_start, size), generate


def _each_chain(
    b: ir.IRBuilder, rows: ir.Value, quads: ir.Value, add_chain: Callable[[list[tuple[ir.Value, ir.Value]]], None]
) -> None:
    """Loop over a window, and give `add_chain` the row and quad of each step that may share a 16-bit sum."""
    if not SIMD.widen:
        with cgutils.for_range(b, rows) as row, cgutils.for_range(b, quads) as quad:
            add_chain([(row.index, quad.index)])
        return
    with b.if_else(b.icmp_unsigned("==", b.urem(quads, I64(CHAIN)), I64(0))) as (long_rows, first_layer):
        with long_rows, cgutils.for_range(b, rows) as row, cgutils.for_range(b, b.udiv(quads, I64(CHAIN))) as link:
            add_chain([(row.index, b.add(b.mul(link.index, I64(CHAIN)), I64(k))) for k in range(CHAIN)])
        with first_layer, cgutils.for_range(b, rows) as row, cgutils.for_range(b, quads) as quad:
            add_chain([(row.index, quad.index)])


def _rectified(builder: ir.IRBuilder, sums: list[ir.Value]) -> Iterator[ir.Value]:
    """Registers of sums, clipped from 0 to 127, as vectors of 16 bytes."""
    while sums[0].type.count < 16:
        order = ir.VectorType(I32, 2 * sums[0].type.count)(list(range(2 * sums[0].type.count)))
        sums = [builder.shuffle_vector(*pair, order) for pair in zip(sums[::2], sums[1::2], strict=True)]
    for wide in sums:  # clipping to a signed byte comes free with narrowing
        clipped = _lanewise(
            builder, "smin", _lanewise(builder, "smax", wide, wide.type([-128] * 16)), wide.type([127] * 16)
        )
        narrow = builder.trunc(clipped, ir.VectorType(I8, 16))
        yield _lanewise(builder, "smax", narrow, narrow.type(None))


def _filter_cells(channels: int) -> Any:
    """Make the operation that filters SIMD.cells cells into `channels` channels, with every sum in a register."""
    parts = range(0, min(channels, SIMD.channels), SIMD.lanes)

    @intrinsic
    def operation(_: Any, arrays: Any, numbers: Any) -> Any:
        """out[targets[first + p] + channel + c] = clip((bias + window · filter) >> shift, 0, 127).

        arrays: image, sources, out, targets, weights, biases, shifts.
        numbers: first, channel, rows, quads, row_bytes, weight_start, quad_bytes, bias_start.
        Cell p's window starts at sources[first + p], and is `rows` rows of 4 × `quads` bytes. Weights are laid
        out (rows, quads, all channels, 4). Sources and targets are int64, biases and shifts int32.
        """

        def generate(context: Any, b: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
            members = types.none(*signature.args[0], *signature.args[1])
            values = cgutils.unpack_tuple(b, arguments[0]) + cgutils.unpack_tuple(b, arguments[1])
            image, sources, out, targets, weights, biases, shifts, *scalars = _operands(context, b, members, values)
            first, channel, rows, quads, row_bytes, weight_start, quad_bytes, bias_start = scalars

            def listed(offsets: ir.Value, cell: int) -> ir.Value:
                return _load(b, offsets, b.mul(b.add(first, I64(cell)), I64(8)), I64)

            def per_channel(table: ir.Value, part: int) -> ir.Value:
                return _load(b, table, b.mul(b.add(b.add(bias_start, channel), I64(part)), I64(4)), _SUMS)

            windows = [b.gep(image, [listed(sources, cell)]) for cell in range(SIMD.cells)]
            filters = b.gep(weights, [b.add(weight_start, b.mul(channel, I64(4)))])
            initial = [per_channel(biases, part) for part in parts]
            sums = [[cgutils.alloca_once_value(b, bias) for bias in initial] for _ in windows]

            def add_chain(places: list[tuple[ir.Value, ir.Value]]) -> None:
                chains = [[SIMD.begin(b.load(total)) for total in totals] for totals in sums]
                for row, quad in places:
                    step = b.mul(b.add(b.mul(row, quads), quad), quad_bytes)
                    taps = [_load(b, filters, b.add(step, I64(4 * part)), _BYTES) for part in parts]
                    within = b.add(b.mul(row, row_bytes), b.mul(quad, I64(4)))
                    for window, own in zip(windows, chains, strict=True):
                        four = b.bitcast(_spread(b, _load(b, window, within, I32), _SUMS), _BYTES)
                        own[:] = [SIMD.multiply_add(b, chain, four, tap) for chain, tap in zip(own, taps, strict=True)]
                for totals, own in zip(sums, chains, strict=True):
                    for total, chain in zip(totals, own, strict=True):
                        b.store(SIMD.end(b, b.load(total), chain), total)

            _each_chain(b, rows, quads, add_chain)
            amounts = [per_channel(shifts, part) for part in parts]
            for cell, totals in enumerate(sums):
                shifted = [b.ashr(b.load(total), amount) for total, amount in zip(totals, amounts, strict=True)]
                target = b.gep(out, [b.add(listed(targets, cell), channel)])
                for start, value in enumerate(_rectified(b, shifted)):
                    b.store(value, _at(b, target, I64(16 * start), value.type), align=1)
            return context.get_dummy_value()

        return types.none(arrays, numbers), generate

    return operation


filter_16, filter_32, filter_48 = _filter_cells(16), _filter_cells(32), _filter_cells(48)
