"""Shows a graph: its ``outline``, with formulas in ``terms``, as ``sheets`` or ``pictures``."""
