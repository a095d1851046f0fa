"""NumPy's and SciPy's functions, called as people call them, and held against the real ones."""

import numpy as np
import scipy.special as sp
from numpy.lib.stride_tricks import sliding_window_view
from op_samples import ANY, BINARY, CUBE, MASK, MATRIX, POSITIVE, UNARY, UNIT, Row

from tinygrad_fr.numpy.namespace import tracking
from tinygrad_fr.ops import linalg

NUMBER_AND_MATRIX = [((),), ((2, 3),)]
VECTOR = [((6,),)]
SQUARES = [((1, 1),), ((3, 3),), ((2, 4, 4),)]
RECTANGLES = [((3, 3),), ((4, 2),), ((2, 2, 4),)]
TRAPEZOID = getattr(np, "trapezoid", None) or np.trapz
KNOTS = np.array([-1.5, -1, 0, 0.2, 1, 1.7])


def rows(shapes, *calls, domain=ANY):
    return [Row("", call, shapes, domain) for call in calls]


def joined(parts):
    return np.concatenate([np.ravel(part) * (n + 1) for n, part in enumerate(parts)])


def dominant(a):
    """Well conditioned, with real eigenvalues that are apart, and not symmetric."""
    size = a.shape[-1]
    return a / 8 + np.diag(np.arange(1, size + 1) * 3).astype(a.dtype)


def after(write):
    def call(x, *others):
        x = x * 1
        write(x, *others)
        return x

    return call


def positive_first(vectors):
    """Without the arbitrary sign of each column, which float32 may choose otherwise."""
    return vectors * vectors[..., :1, :]


def scipys(name):
    """A function of scipy.special that is written in Python, as unchanged code reaches it."""
    return tracking(getattr(sp, name))


OP_ROWS = [
    *(Row(name, getattr(np, name), UNARY) for name in ("exp2", "arcsinh")),
    *(Row(name, getattr(np, name), UNARY, UNIT) for name in ("arcsin", "arccos", "arctanh")),
    Row("arccosh", np.arccosh, UNARY, (1.2, 3)),
    Row("cbrt", np.cbrt, UNARY, (-2, -0.3)),
    *(Row(name, getattr(np, name), BINARY) for name in ("arctan2", "hypot", "fmod")),
    Row("cumprod", np.cumprod, [((5,),), ((2, 3),), ((1,),)]),
    Row("cumprod", lambda x: (x * (np.arange(4) != 1)).cumprod(-1) + x.cumprod(1), CUBE),
    *(
        Row(
            "correlate",
            lambda a, v, f=f, m=m: f(a, v, m),
            [((6,), (3,)), ((4,), (4,)), ((2,), (5,)), ((4,), (5,))],
        )
        for f in (np.correlate, np.convolve)
        for m in ("valid", "same", "full")
    ),
]

MATRIX_ROWS = [
    Row("inv", lambda a: np.linalg.inv(dominant(a)), SQUARES),
    Row("det", np.linalg.det, SQUARES),
    Row(
        "cofactors",
        linalg.cofactors,
        SQUARES,
        ANY,
        lambda a: np.linalg.det(a)[..., None, None] * np.linalg.inv(a).swapaxes(-1, -2),
    ),
    Row("log_det", lambda a: joined(np.linalg.slogdet(-dominant(a))), SQUARES),
    Row(
        "solve",
        lambda a, b: np.linalg.solve(dominant(a), b),
        [((3, 3), (3,)), ((3, 3), (3, 2)), ((2, 3, 3), (1, 3, 2))],
    ),
    Row("cholesky", lambda a: np.linalg.cholesky(dominant(a)), SQUARES),
    Row(
        "pinv",
        lambda a: np.linalg.pinv(a + 3 * np.eye(*a.shape[-2:], dtype=a.dtype)),
        RECTANGLES,
        (-1, 1),
    ),
    Row("eigenvalues", np.linalg.eigvalsh, SQUARES),
    Row("eigenvalues", lambda a: np.sort(np.linalg.eigvals(dominant(a)).real), SQUARES),
    Row("eigenvectors", lambda a: positive_first(np.linalg.eigh(dominant(a), "U")[1]), SQUARES),
    Row(
        "repeated_eigenvalue", lambda a: positive_first(np.linalg.eig(dominant(a))[1].real), SQUARES
    ),
    Row("singular_values", lambda a: np.linalg.svd(a, compute_uv=False), RECTANGLES),
    Row("singular_vectors", lambda a: positive_first(np.linalg.svd(a, False)[0]), RECTANGLES),
    Row("singular_vectors", lambda a: np.linalg.svd(a)[2][..., :2, :] ** 2, RECTANGLES),
    *rows([((4, 2), (4,)), ((2, 3), (2, 2))], lambda a, b: joined(np.linalg.lstsq(a, b, None)[:2])),
    *rows(
        SQUARES, *(lambda a, n=n: np.linalg.matrix_power(dominant(a) / 4, n) for n in (1, 5, -2))
    ),
    *rows(VECTOR, *(lambda x, p=p: np.linalg.norm(x, p) for p in (1, 2, 3, 0.5, np.inf, -np.inf))),
    *rows(
        CUBE,
        *(
            lambda x, p=p: np.linalg.norm(x, p, (2, 0), True)
            for p in (1, -1, 2, -2, np.inf, "nuc", "fro")
        ),
    ),
]

ELEMENTWISE = [
    *rows(
        NUMBER_AND_MATRIX,
        np.deg2rad,
        np.degrees,
        np.sinc,
        np.real,
        np.conj,
        np.real_if_close,
        np.nan_to_num,
    ),
    *rows(NUMBER_AND_MATRIX, lambda x: x + np.imag(x) + np.angle(x), lambda x: np.sinc(x / 80)),
    *rows(
        NUMBER_AND_MATRIX,
        lambda x: x * np.floor(x) + np.round(x, 1) + np.ceil(x) * np.trunc(x) + np.fix(x),
    ),
    *rows(
        BINARY,
        np.fmax,
        np.fmin,
        np.logaddexp2,
        lambda x, y: np.copysign(x, y) * y,
        lambda x, y: np.heaviside(x, y) * x,
    ),
    *rows(BINARY, np.float_power, domain=POSITIVE),
    *rows(
        MATRIX,
        lambda x: np.fmax(np.where(MASK, x, np.nan), x.T[0, 0]),
        lambda x: np.nan_to_num(
            np.where(MASK, x, np.array([np.nan, np.inf, -np.inf, 0], x.dtype)), posinf=2, neginf=-3
        ),
        lambda x: np.select([x > 1, x > 0], [x**2, np.sin(x)], -x),
        lambda x: np.exp(x, dtype=np.float64, casting="safe"),
        lambda x: np.sqrt(x, out=x * 2, where=x > 0),
        lambda x: np.divide(1, x, x * 1),
        lambda x: np.subtract.outer(x[0], x) + np.multiply.outer(x[1], x),
        lambda x: np.add.reduce(x) + np.maximum.reduce(x) + np.logaddexp.reduce(x),
        lambda x: np.add.accumulate(x) + np.maximum.accumulate(x, 1) + np.logaddexp.accumulate(x),
        after(lambda x: np.add.at(x, [0, 2, 0], x[1] ** 2)),
        after(lambda x: np.subtract.at(x[1:], ([0, 0], [1, 1]), x[0, :2])),
        after(lambda x: np.clip(x, -1, 1, out=x)),
        after(lambda x: np.sum(x**2, 0, out=x[1])),
        after(lambda x: np.copyto(x, x[0] ** 2, where=MASK)),
        after(lambda x: np.fill_diagonal(x, x[2, :2] ** 2)),
        after(lambda x: x[1].fill(x[0, 0]) or x.sort(0)),
        after(lambda x: x.flat.__setitem__(slice(None, None, 5), x.mean())),
    ),
]

MOVES = [
    *rows(
        CUBE,
        *(np.flip, np.fliplr, np.flipud, np.rot90, np.tril, np.sort, np.diagonal, np.atleast_2d),
        lambda x: np.flip(x, (0, -1)),
        lambda x: np.rot90(x, 3, (2, 1)),
        lambda x: np.triu(x, 1),
        lambda x: np.roll(x, 5),
        lambda x: np.roll(x, (1, -1), axis=(0, 2)),
        lambda x: np.moveaxis(x, 0, -1) + np.rollaxis(x, 0, 3),
        lambda x: x.reshape(4, 6, order="F") + x.ravel("F")[:6] + x.T.flatten("K")[:6],
        lambda x: np.repeat(x, [2, 0, 1], axis=1),
        lambda x: x.repeat(2),
        lambda x: np.tile(x, (2, 1, 1, 2)),
        lambda x: np.resize(x, (5, 7)),
        lambda x: np.delete(x, [0, 2], 2),
        lambda x: np.insert(x, [0, 2], x[:, :1] ** 2, axis=1),
        lambda x: np.insert(x, 3, 7),
        lambda x: np.append(x, [1, 2]),
        lambda x: x.take([5, 30, 5], mode="wrap"),
        lambda x: np.take_along_axis(x, x.argmax(1)[:, None], 1),
        lambda x: x.compress([True, False, True], 1),
        lambda x: np.extract(x > 0, x),
        lambda x: np.choose(np.arange(4) % 2, x),
        lambda x: np.sort(x, None),
        lambda x: np.sort(np.partition(x, 2, axis=1)[:, :2], axis=1),
        lambda x: sliding_window_view(x, (2, 2), axis=(1, 2)),
        lambda x: joined([*np.split(x, 2), *np.array_split(x, 3, -1), *np.hsplit(x, [1, 9])]),
        lambda x: joined([*np.vsplit(x, [1]), *np.dsplit(x, 2)]),
        lambda x: np.dstack([x, x[..., 0]]),
        lambda x: np.apply_along_axis(lambda row, k: np.outer(row, row[:k]), 1, x, 2),
        lambda x: np.apply_along_axis(np.sum, -1, x),
        *(
            lambda x, m=m: np.pad(x, ((0, 1), (4, 2), (1, 5)), m)
            for m in ("constant", "edge", "reflect", "symmetric", "wrap")
        ),
        lambda x: np.pad(x, 1, constant_values=(2, 3)) + np.pad(x, 1, constant_values=x[0, 0, 0]),
    ),
    *rows(
        VECTOR,
        np.atleast_3d,
        lambda x: np.diagflat(x.reshape(2, 3), -1),
        lambda x: np.column_stack([x, np.outer(x, x)]),
        lambda x: np.block([[np.outer(x, x), x[:, None]], [x, x[0]]]),
        lambda x: joined(np.meshgrid(x, x[:2], indexing="ij")),
        lambda x: joined(np.broadcast_arrays(x, x[:2, None])),
        lambda x: np.bincount([0, 3, 3, 1, 0, 0], x, 6),
        lambda x: np.full_like(x, x[1]),
        lambda x: np.concatenate([x, x], dtype=np.float64),
    ),
]

STATISTICS = [
    *rows(
        CUBE,
        *(np.median, np.ptp, np.average),
        lambda x: np.median(x, (0, 1)) + np.median(x, 1, keepdims=True),
        lambda x: np.percentile(x, [0, 30, 100], axis=-1),
        lambda x: np.quantile(x, 0.2, keepdims=True),
        lambda x: np.average(x, 1, x[0, :, 0] ** 2),
        lambda x: joined(np.average(x, (0, 2), np.exp(x), returned=True)),
        lambda x: x.sum(1, np.float64) + np.mean(x, 1, dtype=np.float64),
        lambda x: np.sum(x, 1, where=MASK, initial=2) + x.prod(1, where=MASK),
        lambda x: np.max(x, -1, where=MASK, initial=0.5),
        *(lambda x, f=f: f(x, (0, 1), where=MASK) for f in (np.mean, np.var, np.std)),
        *(
            lambda x, f=f: f(np.where(MASK, x, np.nan), axis=(0, 1))
            for f in (np.nansum, np.nanprod, np.nanmean, np.nanvar, np.nanstd, np.nanmax, np.nanmin)
        ),
    ),
    *rows(
        MATRIX,
        *(np.cov, np.corrcoef),
        lambda x: np.cov(x[0]) + np.cov(x[0], x[1], bias=True),
        lambda x: np.cov(x, rowvar=False, fweights=[1, 2, 1], aweights=x[:, 0] ** 2 + 1),
    ),
]

CALCULUS = [
    *rows(
        CUBE,
        *(np.diff, TRAPEZOID),
        lambda x: np.diff(x, 2, 1, prepend=x[0, 0, 0], append=x[:, :1]),
        lambda x: (
            TRAPEZOID(x, x[0, :, 0], axis=1)
            + TRAPEZOID(x, x**2, axis=1)
            + TRAPEZOID(x, dx=x[0, 0, 0], axis=1)
        ),
        lambda x: joined(np.gradient(x)),
        lambda x: joined(np.gradient(x, x[0, 0, 0], KNOTS[:4], axis=(1, 2), edge_order=2)),
        lambda x: np.polyval(x[0, 0], x) + np.polyval([2, 0, 1], x),
        lambda x: np.linspace(x[0], x[1, 0, 0], 4, axis=1),
        lambda x: joined(np.linspace(x[0], 2, 3, endpoint=False, retstep=True)),
    ),
    *rows(
        [((2, 5), (6,)), ((), (6,))],
        lambda x, y: np.interp(x, KNOTS + y / 30, y),
        lambda x, y: np.interp(x, KNOTS, y, left=y[2], right=3),
        lambda x, y: np.interp(x, KNOTS + y / 30, y, period=2.3),
    ),
]

SUBSCRIPTS = {
    "ij,jk": ((2, 3), (3, 4)),
    "i,i": ((3,), (1,)),
    "ij,ij->ji": ((2, 3), (1, 3)),
    "bij,bkj->bki": ((2, 3, 4), (2, 2, 4)),
    "...ij,...j": ((2, 1, 2, 3), (4, 3)),
    "i...,i->...": ((3, 2, 2), (3,)),
    "ii": ((3, 3),),
    "iji->j": ((3, 2, 3),),
    "iij,kk->jk": ((2, 2, 3), (2, 2)),
    "Ba": ((2, 3),),
    ",i->i": ((), (3,)),
    "ij, jk, kl, l -> i": ((2, 3), (3, 4), (4, 2), (2,)),
    "i,ij,j,ij->j": ((2,), (2, 3), (3,), (2, 3)),
}
PRODUCTS = [
    *(Row("", lambda *xs, s=s: np.einsum(s, *xs), [shapes]) for s, shapes in SUBSCRIPTS.items()),
    *rows(
        [((2, 3), (3, 2))],
        lambda a, b: np.einsum(a, [0, 1], b, [1, ...], [..., 0]),
        np.vdot,
        np.kron,
    ),
    *rows(
        [((2, 3, 4), (3, 4, 2))], np.tensordot, lambda a, b: np.tensordot(a, b, ([0, 1], [2, 0]))
    ),
    *rows([((2, 3), (4, 3)), ((3,), ()), ((3,), (3,))], np.inner, np.kron),
    *rows([((3,), (3,)), ((4, 3), (3,))], np.cross),
    *rows(
        [((3, 2), (3, 2))],
        lambda a, b: np.cross(a, b, axis=0),
        lambda a, b: np.linalg.multi_dot([a, b.T, a[:, 0]]),
    ),
]

OF_ONE = "gamma gammaln loggamma rgamma psi erf erfc ndtr log_ndtr expit log_expit entr"
OF_ONE += " j0 j1 y0 y1 i0 i1"
SPECIAL = [
    *rows(NUMBER_AND_MATRIX, *(getattr(sp, name) for name in OF_ONE.split()), domain=POSITIVE),
    *rows(
        NUMBER_AND_MATRIX,
        sp.erfinv,
        sp.erfcinv,
        sp.logit,
        sp.ndtri,
        lambda x: sp.betainc(2, 1.5, x),
        domain=UNIT,
    ),
    *rows(NUMBER_AND_MATRIX, sp.rgamma, lambda x: sp.gammasgn(x) * x),
    *rows(BINARY[:4], sp.beta, sp.betaln, sp.xlogy, sp.xlog1py, sp.rel_entr, domain=POSITIVE),
    *rows(
        NUMBER_AND_MATRIX,
        *(
            lambda x, f=f: f(2, x)
            for f in (sp.jv, sp.jn, sp.yn, sp.yv, sp.iv, sp.ive, sp.kv, sp.gammainc, sp.gammaincc)
        ),
        domain=(0.8, 2.5),
    ),
]
IN_PYTHON = [
    Row(
        "",
        lambda x, n=name, c=call: c(scipys(n), x),
        MATRIX,
        (1.2, 2.5),
        lambda x, n=name, c=call: c(getattr(sp, n), x),
    )
    for name, call in [
        ("softmax", lambda f, x: f(x) + f(x, axis=1)),
        ("log_softmax", lambda f, x: f(x) + f(x, 0)),
        ("logsumexp", lambda f, x: f(x) + f(x, axis=1, keepdims=True)),
        ("logsumexp", lambda f, x: f(x, 1, b=x[0]) + joined(f(x, b=-x, return_sign=True)).sum()),
        ("polygamma", lambda f, x: f(2, x)),
        ("multigammaln", lambda f, x: f(x, 3)),
    ]
]

# What the compiler also takes.
COMPILED_ROWS = [*OP_ROWS, *PRODUCTS]
FUNCTION_ROWS = [
    *COMPILED_ROWS,
    *MATRIX_ROWS,
    *ELEMENTWISE,
    *MOVES,
    *STATISTICS,
    *CALCULUS,
    *SPECIAL,
    *IN_PYTHON,
]
