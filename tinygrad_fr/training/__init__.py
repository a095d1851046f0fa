"""``tg.fit``: the training loop, and the backends that take its steps."""
