"""Has Numba compile a step's source. The only module that imports Numba."""

from functools import cache
from typing import Any

import numba
import numpy as np
from numba import types

from .elementary import elementary_functions

# Fusing a multiplication with an addition is the only liberty taken with IEEE arithmetic.
_OPTIONS = {"error_model": "numpy", "fastmath": {"contract"}}


def _inline(function: Any, **options: Any) -> Any:
    helper = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return numba.njit(**(_OPTIONS | helper | options))(function)


@cache
def _scope() -> dict[str, Any]:
    """The names that the printed source may use."""
    scope = {
        "np": np,
        "types": types,
        # Only sums may be reordered, which lets them run in vectors.
        "accumulate": _inline(lambda total, x: total + x, fastmath={"contract", "reassoc"}),
        "select": _inline(lambda condition, x, y: x if condition else y),
        "square": _inline(lambda x: x * x),
        "maximum": _inline(lambda x, y: x if (x > y) | (x != x) else y),
        "minimum": _inline(lambda x, y: x if (x < y) | (x != x) else y),
    }
    for real in (np.float32, np.float64):
        name = real.__name__
        gemm = types.ExternalFunction(f"tinygrad_fr_gemm_{name}", types.void(*[types.intp] * 13))
        functions = {"zero": real(0), "one": real(1), "gemm": gemm}
        functions |= elementary_functions(real, _inline)
        scope |= {f"{key}_{name}": function for key, function in functions.items()}
    return scope


def compile_to_llvm(source: str) -> tuple[str, str]:
    """The optimised LLVM module for the ``run`` of ``source``, and the name of its entry point."""
    scope = dict(_scope())
    exec(source, scope)
    compiled = numba.cfunc(scope["signature"], **_OPTIONS)(scope["run"])
    return compiled.inspect_llvm(), compiled.native_name
