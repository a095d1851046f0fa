"""Puts statements of the same shape into the same loops, wherever that changes no result."""

from __future__ import annotations

from collections.abc import Iterable

from .statements import Indirect, Product, Statement, View, parts_of

Nest = list[Statement]  # Their axes are in loop order, outermost first.


def fuse(tasks: Iterable[Statement | Product]) -> list[Nest | Product]:
    schedule: list[Nest | Product] = []
    for task in tasks:
        if isinstance(task, Product):
            schedule.append(task)
            continue
        statement = in_loop_order(task)
        home = None
        # Go back as far as the statement may move, and join the earliest nest on the way.
        for earlier in reversed(schedule):
            members = [earlier] if isinstance(earlier, Product) else earlier
            clashing = [other for other in members if _clash(other, statement)]
            fits = isinstance(earlier, list) and earlier[0].written.shape == statement.written.shape
            if fits and all(_in_step(other, statement) for other in clashing):
                home = earlier
            if clashing:
                break
        if isinstance(home, list):
            home.append(statement)
        else:
            schedule.append([statement])
    return schedule


def in_loop_order(statement: Statement) -> Statement:
    """Without its axes of length 1, and with the axis that suits vectors best as the last."""
    views = [statement.written, *statement.reads()]
    shape = statement.written.shape

    def merit(axis: int) -> tuple[int, ...]:
        strides = [view.strides[axis] for view in views]
        return (
            -sum(stride > 1 for stride in strides),
            shape[axis] >= 8,
            strides[0] == 1,
            shape[axis],
        )

    axes = [axis for axis, length in enumerate(shape) if length != 1]
    if not axes:
        return statement.pick(())
    inner = max(axes, key=merit)
    outer = sorted(set(axes) - {inner}, key=lambda axis: (-statement.written.strides[axis], axis))
    return statement.pick([*outer, inner])


def _clash(first: Statement | Product, second: Statement) -> bool:
    """Whether the order of the two matters."""
    written = first.written.region, second.written.region
    return (
        written[0] is written[1]
        or any(view.region is written[0] for view in second.reads())
        or any(view.region is written[1] for view in first.reads())
    )


def _in_step(first: Statement | Product, second: Statement) -> bool:
    """Whether the two only ever meet on the element that the loop is at."""
    assert isinstance(first, Statement)
    for writer, reader in ((first, second), (second, first)):
        region = writer.written.region
        parts = [*parts_of(reader.value), *parts_of(reader.target)]
        for part in parts:
            if isinstance(part, Indirect) and part.view.region is region:
                return False
            touches = isinstance(part, View) and part.region is region
            if touches and (writer.reduction or part != writer.target):
                return False
    return True
