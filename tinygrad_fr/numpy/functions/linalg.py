"""``np.linalg``. Each function takes stacks of matrices, and reads only what NumPy's reads."""

from typing import Any

import numpy as np

from ...ops import linalg, reductions, spectra
from ...ops.reductions import Axis, as_axis, reduced_axes
from ...ops.shapes import in_dtype_of
from ..conversion import as_floats, plain
from .registry import implements

implements("linalg.inv")(linalg.inv)
implements("linalg.det")(linalg.det)


def _like(function: Any, *results: Any) -> Any:
    """The named tuple that ``function`` returns."""
    model = function(np.ones((1, 1)))
    return type(model)(*results) if hasattr(model, "_fields") else results


def _mirrored(a: Any, upper: bool) -> Any:
    """The symmetric matrix that NumPy sees when it reads one triangle of ``a``."""
    if a.ndim < 2 or a.shape[-1] != a.shape[-2]:
        raise np.linalg.LinAlgError(f"Expected square matrices, but got shape {a.shape}.")
    is_lower = np.tri(a.shape[-1], dtype=bool)
    return np.where(is_lower.T if upper else is_lower, as_floats(a), a.mT if a.ndim > 2 else a.T)


@implements("linalg.solve", arrays=2)
def solve(a: Any, b: Any) -> Any:
    return linalg.solve(a, b[:, None])[..., 0] if b.ndim == 1 else linalg.solve(a, b)


@implements("linalg.slogdet")
def slogdet(a: Any) -> Any:
    return _like(np.linalg.slogdet, linalg.det_sign(a), linalg.log_det(a))


@implements("linalg.cholesky")
def cholesky(a: Any, *, upper: bool = False) -> Any:
    lower = linalg.cholesky(_mirrored(a, upper))
    return lower.swapaxes(-1, -2) if upper else lower


@implements("linalg.pinv")
def pinv(a: Any, rcond: Any = None, hermitian: bool = False, *, rtol: Any = None) -> Any:
    cutoff = next(float(x) for x in (rcond, rtol, 1e-15) if x is not None)
    return linalg.pinv(_mirrored(a, False) if hermitian else a, cutoff=cutoff)


@implements("linalg.lstsq", arrays=2)
def lstsq(a: Any, b: Any, rcond: Any = None) -> Any:
    eps = np.finfo(np.float64).eps
    cutoff = eps * max(a.shape) if rcond is None else rcond if rcond >= 0 else eps
    x, s = pinv(a, cutoff) @ b, svd(a, compute_uv=False)
    rank = np.sum(s > cutoff * plain(s)[0])
    is_overdetermined = rank == a.shape[1] < a.shape[0]
    residuals = (
        np.atleast_1d(((b - a @ x) ** 2).sum(0)) if is_overdetermined else np.empty(0, x.dtype)
    )
    return x, residuals, rank, s


@implements("linalg.matrix_power")
def matrix_power(a: Any, n: int) -> Any:
    a = linalg.inv(a) if n < 0 else a
    power = np.broadcast_to(np.eye(a.shape[-1], dtype=a.dtype), a.shape).copy()
    for position, digit in enumerate(f"{abs(n):b}"):
        power = power @ power if position else power
        power = power @ a if digit == "1" else power
    return power


@implements("linalg.eigh")
def eigh(a: Any, UPLO: str = "L") -> Any:
    a, how = _mirrored(a, UPLO.upper() == "U"), UPLO.upper()
    return _like(np.linalg.eigh, spectra.eigenvalues(a, how=how), spectra.eigenvectors_of(a, how))


@implements("linalg.eig")
def eig(a: Any) -> Any:
    a = as_floats(a)
    return _like(np.linalg.eig, spectra.eigenvalues(a, how=""), spectra.eigenvectors_of(a, ""))


implements("linalg.eigvalsh")(lambda a, UPLO="L": eigh(a, UPLO)[0])
implements("linalg.eigvals")(lambda a: eig(a)[0])
implements("linalg.svdvals")(lambda a: svd(a, compute_uv=False))


@implements("linalg.svd")
def svd(a: Any, full_matrices: bool = True, compute_uv: bool = True) -> Any:
    a, full = as_floats(a), bool(full_matrices and compute_uv)
    values = spectra.singular_values(a, full=full)
    if not compute_uv:
        return values
    left, right = spectra.singular_vectors_of(a, full)
    return _like(np.linalg.svd, left, values, right.swapaxes(-1, -2))


@implements("linalg.norm")
def norm(x: Any, ord: Any = None, axis: Axis = None, keepdims: bool = False) -> Any:
    x, axis = as_floats(x), as_axis(axis)
    axes = reduced_axes(x, axis)
    if ord is None or (len(axes), ord) in ((1, 2), (2, "fro")):
        return reductions.norm(x, axis=axis, keepdims=keepdims)
    if len(axes) == 1 and not isinstance(ord, str):
        return _vector_norm(x, ord, axes, keepdims)
    if len(axes) != 2 or ord not in (1, -1, 2, -2, np.inf, -np.inf, "nuc"):
        raise ValueError(f"There is no norm of order {ord!r} over {len(axes)} axes.")
    matrices = np.moveaxis(x, axes, (-2, -1))
    if ord in (2, -2, "nuc"):
        sizes = svd(matrices, compute_uv=False)
    else:
        sizes = abs(matrices).sum(-2 if abs(ord) == 1 else -1)
    found = sizes.sum(-1) if ord == "nuc" else sizes.max(-1) if ord > 0 else sizes.min(-1)
    return np.expand_dims(found, axes) if keepdims else found


@implements("linalg.vector_norm")
def vector_norm(x: Any, *, axis: Axis = None, keepdims: bool = False, ord: Any = 2) -> Any:
    if ord == 2:
        return norm(x, None, axis, keepdims)
    return _vector_norm(as_floats(x), ord, axis, keepdims)


@implements("linalg.matrix_norm")
def matrix_norm(x: Any, *, keepdims: bool = False, ord: Any = "fro") -> Any:
    return norm(x, ord, (-2, -1), keepdims)


def _vector_norm(x: Any, ord: float, axis: Axis, keepdims: bool) -> Any:
    if ord == 0:
        return np.sum(x != 0, axis, x.dtype, keepdims=keepdims)
    if ord in (1, np.inf, -np.inf):
        gather: Any = {1: np.sum, np.inf: np.max, -np.inf: np.min}[ord]
        return gather(abs(x), axis, keepdims=keepdims)
    return in_dtype_of(x, np.sum(abs(x) ** ord, axis, keepdims=keepdims) ** (1 / ord))
