"""Turns a training step into a flat program, and that into NumPy or Numba source.

No formula lives here. The eager engine and the optimiser run once on symbols (``symbol.py``), which
write down the primitives they meet (``program.py``); ``step.py`` directs that, and an emitter
prints the result.
"""
