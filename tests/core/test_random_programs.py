import pytest


@pytest.mark.parametrize("first", range(0, 400, 50))
def test_gradients_agree_with_pytorch(first):
    pytest.importorskip("torch")
    from random_programs import check

    for seed in range(first, first + 50):
        check(seed)
