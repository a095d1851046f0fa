"""Turns a Program into statements on strided views, and chooses the layout of each array.

Arrays with one row per sample keep the batch as their inner, contiguous axis. Layers are often
narrow and batches seldom are, so that is the axis along which loops vectorise.
"""

from __future__ import annotations

from collections import Counter

from ..program import REDUCTIONS, VIEWS, Instruction, Program, Shape, Slot
from . import products
from .statements import (
    VECTOR,
    Apply,
    Expression,
    Indirect,
    Literal,
    Product,
    Region,
    Statement,
    View,
    row_major,
)
from .workspace import Workspace

# Other numbers are read from memory, so that changing one does not mean compiling again.
_LITERALS = (-1, 0, 0.5, 1, 2)
_LONGEST_EXPRESSION = 12


class Planner:
    def __init__(self, program: Program, workspace: Workspace) -> None:
        self.batch_size = program.batch_size
        self.workspace = workspace
        self.statements: list[Statement | Product] = []
        self._views: dict[Instruction, View] = {}
        self._inlined: dict[Instruction, tuple[Expression, int]] = {}
        self._slots: dict[Slot, Region] = {}
        self._copies: dict[tuple[View, int | None], View] = {}

        uses = Counter(source for x in program.instructions for source in x.inputs)
        uses.update(program.outputs.values())
        only_user = {s: x for x in program.instructions for s in x.inputs if uses[s] == 1}
        # Nothing reads the slot of a gradient, so sums and products can go straight there.
        read = {x.detail for x in program.instructions if x.op == "input"}
        self._direct = {x: slot for slot, x in program.outputs.items() if slot not in read}
        for x in program.instructions:
            if x.elementwise:
                self._elementwise(x, only_user.get(x))
            elif x.op != "constant":
                self._views[x] = self._other(x)
        for slot, x in program.outputs.items():
            target, value = self._at(slot, x), self._expression(x, x.shape)
            if not (isinstance(value, View) and value.region is target.region):
                self.statements.append(Statement(target, value))

    def _at(self, slot: Slot, x: Instruction) -> View:
        region = Region(slot.buffer, slot.offset, x.dtype, x.size * slot.streamed)
        return View(self._slots.setdefault(slot, region), x.shape, row_major(x.shape))

    def _inner_axis(self, shape: Shape) -> int | None:
        return 0 if shape[:1] == (self.batch_size,) and self.batch_size >= VECTOR else None

    def _new(self, x: Instruction) -> View:
        if x in self._direct and not x.elementwise:
            return self._at(self._direct[x], x)
        return self.workspace.allocate(x.shape, x.dtype, self._inner_axis(x.shape))

    def _view(self, x: Instruction) -> View:
        if x not in self._views:
            self._views[x] = self.workspace.constant(x.detail, self._inner_axis(x.shape))
        return self._views[x]

    def _expression(self, x: Instruction, shape: Shape) -> Expression:
        if x in self._inlined:
            return self._inlined[x][0]
        if x.op == "constant" and not x.shape and x.detail in _LITERALS:
            return Literal(x.detail[()])
        return self._view(x).broadcast(shape)

    def _elementwise(self, x: Instruction, only_user: Instruction | None) -> None:
        value = Apply(x.op, tuple(self._expression(s, x.shape) for s in x.inputs), x.dtype)
        length = 1 + sum(self._inlined[s][1] for s in x.inputs if s in self._inlined)
        # With a single user of its own shape, it is computed where it is needed and never stored.
        if only_user and length < _LONGEST_EXPRESSION:
            user = only_user
            if user.op in REDUCTIONS or (user.elementwise and user.shape == x.shape):
                self._inlined[x] = value, length
                return
        self._views[x] = self._new(x)
        self.statements.append(Statement(self._views[x], value))

    def _other(self, x: Instruction) -> View:
        if x.op == "input":
            view = self._at(x.detail, x)
            is_noise = view.region.per_step and len(x.shape) > 1
            return self._laid_out(view, 0) if is_noise and self._inner_axis(x.shape) == 0 else view
        if x.op in REDUCTIONS:
            (source,) = x.inputs
            out = self._new(x)
            value = self._expression(source, source.shape)
            self.statements.append(Statement(out.broadcast(source.shape), value, x.op))
            return out
        first, *others = map(self._view, x.inputs)
        if x.op in VIEWS:
            return self._rearranged(x, first)
        if x.op == "matmul":
            return self._product(self._new(x), first, others[0])
        return (self._take if x.op == "take" else self._scatter)(x, first, others[0])

    def _rearranged(self, x: Instruction, view: View) -> View:
        if x.op == "transpose":
            return view.pick(x.detail)
        if x.op == "broadcast_to":
            return view.broadcast(x.shape)
        kept = view.pick([axis for axis, length in enumerate(view.shape) if length != 1])
        if kept.shape == tuple(length for length in x.shape if length != 1):
            strides = iter(kept.strides)
            return View(
                view.region, x.shape, tuple(0 if n == 1 else next(strides) for n in x.shape)
            )
        if kept.strides != row_major(kept.shape):
            view = self._copy(view, None)
        return View(view.region, x.shape, row_major(x.shape))

    def _take(self, x: Instruction, table: View, positions: View) -> View:
        # Whole rows are quickest to copy in their own order.
        inner = self._inner_axis(x.shape) if x.size == self.batch_size else None
        out = self.workspace.allocate(x.shape, x.dtype, inner)
        rest = len(table.shape) - 1
        element = View(table.region, x.shape, (0,) * len(positions.shape) + table.strides[1:])
        position = View(positions.region, x.shape, positions.strides + (0,) * rest)
        self.statements.append(Statement(out, Indirect(element, position, table.strides[0])))
        return out

    def _scatter(self, x: Instruction, values: View, positions: View) -> View:
        out = self.workspace.allocate(x.shape, x.dtype)
        self.statements.append(Statement(out, Literal(x.dtype.type(0))))
        element = Indirect(View(out.region, values.shape, (0,)), positions, 1)
        self.statements.append(Statement(element, values, "sum"))
        return out

    def _laid_out(self, view: View, inner: int) -> View:
        """The same elements, contiguous along the axis ``inner``."""
        if view.strides[inner] == 1 or view.shape[inner] == 1:
            return view
        return self._copy(view, inner)

    def _copy(self, view: View, inner: int | None) -> View:
        if (view, inner) not in self._copies:
            if view.region in self.workspace.constants:
                copy = self.workspace.constant(self.workspace.contents(view), inner)
            else:
                copy = self.workspace.allocate(view.shape, view.region.dtype, inner)
                self.statements.append(Statement(copy, view))
            self._copies[view, inner] = copy
        return self._copies[view, inner]

    def _product(self, out: View, left: View, right: View) -> View:
        result = out
        if out.strides[1] != 1:  # Make the result's rows contiguous: (AB)ᵀ = BᵀAᵀ.
            out, left, right = out.T, right.T, left.T
        (rows, depth), columns = left.shape, right.shape[1]
        method = products.best_method(out, left, right, self.workspace.constants)
        if method == "blas":
            left, right = (x if products.suits_blas(x) else self._copy(x, 1) for x in (left, right))
        elif method == "rows":
            right = self._laid_out(right, 1)
        elif method == "dots":
            left, right = self._laid_out(left, 1), self._laid_out(right, 0)
        else:
            # A thin product is a plain sum, which can share a loop with its neighbours.
            shape = rows, depth, columns
            a = View(left.region, (rows, depth, 1), (*left.strides, 0))
            b = View(right.region, (1, depth, columns), (0, *right.strides))
            if self.batch_size >= VECTOR and self.batch_size in shape:
                along = 2 - shape[::-1].index(self.batch_size)
                a, b = self._laid_out(a, along), self._laid_out(b, along)
            term = Apply("multiply", (a.broadcast(shape), b.broadcast(shape)), out.region.dtype)
            target = View(out.region, (rows, 1, columns), (out.strides[0], 0, out.strides[1]))
            self.statements.append(
                Statement(target.broadcast(shape), term, "sum" if depth != 1 else None)
            )
            return result
        self.statements.append(Product(method, out, left, right))
        return result
