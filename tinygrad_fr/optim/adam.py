"""Adam and AdamW."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .optimizer import Optimizer, Settings, State


class Adam(Optimizer):
    """θ ← θ − lr × m̂ / (√v̂ + eps), where m̂ and v̂ are running means of ∇ and ∇².

    >>> w = tg.Value(1.0)
    >>> optimizer = optim.Adam([w], lr=0.1)
    >>> (w * w).backward()
    >>> optimizer.step()
    >>> round(w, 6)
    0.9
    """

    _decoupled = False

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        amsgrad: bool = False,
        *,
        maximize: bool = False,
    ) -> None:
        settings = {"lr": lr, "betas": betas, "eps": eps, "weight_decay": weight_decay}
        settings |= {"amsgrad": amsgrad, "maximize": maximize}
        super().__init__(params, {**settings, "decoupled_weight_decay": self._decoupled})

    def memory(self, settings: Settings) -> tuple[str, ...]:
        return ("exp_avg", "exp_avg_sq", "max_exp_avg_sq")[: 3 if settings["amsgrad"] else 2]

    def update(self, p: Any, g: Any, state: State, settings: Settings) -> Any:
        lr, decay, (beta1, beta2) = settings["lr"], settings["weight_decay"], settings["betas"]
        if settings["maximize"]:
            g = -g
        if decay and settings["decoupled_weight_decay"]:
            p = p * (1 - lr * decay)
        elif decay:
            g = g + decay * p

        m, v = state["exp_avg"], state["exp_avg_sq"]
        m *= beta1
        m += (1 - beta1) * g
        v *= beta2
        v += (1 - beta2) * g * g
        state["exp_avg"], state["exp_avg_sq"] = m, v
        if settings["amsgrad"]:
            v = state["max_exp_avg_sq"] = np.maximum(state["max_exp_avg_sq"], v)

        # Both means start at 0. Correcting these two numbers for it spares correcting m and v.
        m_scale, root_v_scale = 1 - beta1 ** state["step"], (1 - beta2 ** state["step"]) ** 0.5
        spread = np.sqrt(v)
        spread += settings["eps"] * root_v_scale
        step = m / spread
        step *= lr * root_v_scale / m_scale
        return p - step


class AdamW(Adam):
    """Adam, with weight decay that shrinks θ directly instead of joining the gradient.

    >>> optim.AdamW([tg.Value(1.0)]).defaults["weight_decay"]
    0.01
    """

    _decoupled = True

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
        amsgrad: bool = False,
        *,
        maximize: bool = False,
    ) -> None:
        super().__init__(params, lr, betas, eps, weight_decay, amsgrad, maximize=maximize)
