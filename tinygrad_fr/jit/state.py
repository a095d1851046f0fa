"""The parameters and the optimiser's state, packed into flat buffers and unpacked again."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from ..core.tensor import Tensor
from ..optim.optimizer import Optimizer, Settings
from .program import Slot
from .trace import TraceError

_MOST_SETTINGS = 32


class Bundle:
    """Parameters that lie end to end, because one and the same update applies to them all."""

    def __init__(
        self, number: int, parameters: list[Tensor], group: Settings | None, memory: tuple[str, ...]
    ) -> None:
        self.number = number
        self.parameters = parameters
        self.group = group  # None for parameters that are not being trained.
        self.memory = memory
        self.dtype = parameters[0].dtype
        ends = np.cumsum([0, *(parameter.size for parameter in parameters)]).tolist()
        self.size: int = ends[-1]
        self.stretches = dict(zip(parameters, map(slice, ends, ends[1:])))

    def buffer(self, name: str) -> str:
        return f"{name}{self.number}"


def with_amounts_replaced(group: Settings | None, replace: Callable[[int, float], Any]) -> Settings:
    """An optimiser's settings, with each number but 0 replaced. Offset 0 is the step count."""
    offsets = iter(range(1, _MOST_SETTINGS))

    def replaced(x: Any) -> Any:
        if isinstance(x, (tuple, list)):
            return tuple(map(replaced, x))
        return replace(next(offsets), float(x)) if _is_amount(x) else x

    return {name: replaced(x) for name, x in (group or {}).items() if name != "params"}


def _is_amount(x: Any) -> bool:
    # A zero switches a whole term off, so it belongs to the program and not to its inputs.
    return isinstance(x, (int, float, np.number)) and not isinstance(x, bool) and bool(x != 0)


class TrainingState:
    """``trained`` limits the update to some parameters: those that have a gradient."""

    def __init__(
        self,
        parameters: Sequence[Any],
        optimizer: Optimizer,
        trained: Collection[Any] | None = None,
    ) -> None:
        if not all(isinstance(parameter, Tensor) for parameter in parameters):
            raise TraceError("its parameters are Values. Use Tensors, or the layers of nn.")
        self.parameters = parameters
        self.optimizer = optimizer
        groups = optimizer.param_groups
        self.optimised = {
            parameter: number
            for number, group in enumerate(groups)
            for parameter in group["params"]
            if parameter.requires_grad and (trained is None or parameter in trained)
        }
        alike: dict[Any, list[Tensor]] = {}
        for p in parameters:
            steps = optimizer.state.get(p, {}).get("step", 0)
            alike.setdefault((self.optimised.get(p), p.dtype, steps), []).append(p)
        self.bundles = [
            Bundle(n, members, None, ())
            if group is None
            else Bundle(n, members, groups[group], optimizer.memory(groups[group]))
            for n, ((group, _, _), members) in enumerate(alike.items())
        ]

    def slot(self, parameter: Tensor, name: str) -> Slot:
        bundle = next(bundle for bundle in self.bundles if parameter in bundle.stretches)
        return Slot(bundle.buffer(name), bundle.stretches[parameter].start)

    def allocate(self) -> dict[str, Any]:
        buffers = {}
        for bundle in self.bundles:
            for name in ("weights", "gradient", "mean_gradient", *bundle.memory):
                buffers[bundle.buffer(name)] = aligned_zeros(bundle.size, bundle.dtype)
            buffers[bundle.buffer("settings")] = np.zeros(_MOST_SETTINGS)
        return buffers

    def pack(self, buffers: dict[str, Any]) -> None:
        for bundle in self.bundles:
            weights, settings = (
                buffers[bundle.buffer("weights")],
                buffers[bundle.buffer("settings")],
            )
            for parameter, stretch in bundle.stretches.items():
                weights[stretch] = parameter._plain().ravel()
                state = self.optimizer.state.get(parameter, {})
                for name in bundle.memory:
                    buffers[bundle.buffer(name)][stretch] = (
                        state[name].ravel() if name in state else 0
                    )
            settings[0] = state.get("step", 0) if bundle.memory else self.optimizer.steps
            with_amounts_replaced(bundle.group, settings.__setitem__)

    def is_finite(self, buffers: dict[str, Any]) -> bool:
        return all(np.isfinite(buffers[b.buffer("weights")]).all() for b in self.bundles if b.group)

    def unpack(self, buffers: dict[str, Any], steps: int) -> None:
        for bundle in self.bundles:
            if bundle.group is None:
                continue
            copies = {name: buffers[bundle.buffer(name)].copy() for name in bundle.memory}
            weights = buffers[bundle.buffer("weights")].copy()
            for parameter, stretch in bundle.stretches.items():
                shape = parameter.shape
                parameter._assign(weights[stretch].reshape(shape))
                if copies:
                    state = self.optimizer.state.setdefault(parameter, {"step": 0})
                    state["step"] += steps
                    state |= {name: array[stretch].reshape(shape) for name, array in copies.items()}
        self.optimizer.steps += steps


def aligned_zeros(size: int, dtype: Any) -> Any:
    """Zeros that start on a cache line, with room behind them for a vector to read past the end."""
    raw = np.zeros(size + 128, dtype)
    start = -raw.ctypes.data % 64 // raw.itemsize
    return raw[start : start + size]
