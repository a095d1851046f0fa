"""The three reference cases. Their expected values were computed with PyTorch 2.13 in float64."""

from types import SimpleNamespace

import numpy as np

import tinygrad_fr as tg
from tinygrad_fr import Value, nn

A = SimpleNamespace(
    X=np.array([[1, 2], [-1, 0.5], [2, -1]]),
    y=np.array([1.0, 0, 0]),
    w=np.array([0.5, -0.3]),
    b=0.1,
    L=0.9230190239805781,
    dL_da=[-0.666666666667, 0.525649936793, 1.685066655615],
    dL_dw=[0.246167789376, -0.539750561355],
    dL_db=0.2226827658492604,
)
B = SimpleNamespace(
    x=(2.0, 3.0),
    y=1.0,
    w=(0.5, -0.25),
    b=0.3,
    z=0.55,
    a=0.6341355910108007,
    L=0.45549248146333754,
    dL_da=-1.5769498103804864,
    da_dz=0.23200764322418319,
    dL_dw=(-0.7317288179783985, -1.0975932269675979),
    dL_db=-0.36586440898919925,
)
C = SimpleNamespace(
    W1=np.array([[0.2, -0.4], [0.7, 0.1], [-0.5, 0.3]]),
    B1=np.array([0.1, -0.2, 0]),
    W2=np.array([[0.6, -0.1, 0.4], [-0.3, 0.8, 0.2]]),
    B2=np.array([0, 0.1]),
    x=np.array([1.0, 2]),
    e=np.array([1.0, 0]),
    C=0.3941559401034821,
    dC_dy=[-0.573914371387, 0.677446805678],
    output_delta=[-0.140343106778, 0.148030683976],
    hidden_blame=[-0.128615069259, 0.132458857859, -0.026531105916],
    hidden_delta=[-0.101149029644, 0.084076881127, -0.026267553626],
)


def graph_a():
    """Case A on tensors."""
    X, y = tg.tensor(A.X, name="X"), tg.tensor(A.y, name="y")
    w, b = tg.tensor(A.w, True, "w"), tg.tensor(A.b, True, "b")
    z = (X @ w + b).named("z")
    a = z.sigmoid().named("a")
    return SimpleNamespace(X=X, y=y, w=w, b=b, z=z, a=a, L=nn.BCELoss()(a, y).named("L"))


def graph_b(by_hand=False):
    """Case B on Values, with the library's log loss or one written out."""
    x1, x2 = (Value(x, f"x{i}", requires_grad=False) for i, x in enumerate(B.x, 1))
    w1, w2 = (Value(w, f"w{i}") for i, w in enumerate(B.w, 1))
    b, y = Value(B.b, "b"), Value(B.y, "y", requires_grad=False)
    z = (w1 * x1 + w2 * x2 + b).named("z")
    a = z.sigmoid().named("a")
    L = -(y * a.log() + (1 - y) * (1 - a).log()) if by_hand else nn.BCELoss()(a, y)
    return SimpleNamespace(x1=x1, x2=x2, w1=w1, w2=w2, b=b, y=y, z=z, a=a, L=L.named("L"))


def model_c():
    """Case C's network."""
    model = nn.Sequential(nn.Linear(2, 3), nn.Tanh(), nn.Linear(3, 2), nn.Sigmoid())
    model.load_state_dict({"0.weight": C.W1, "0.bias": C.B1, "2.weight": C.W2, "2.bias": C.B2})
    return model
