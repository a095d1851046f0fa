"""Checks hand-derived gradients against autograd, and names the mistake.

Start with ``verdicts.py``, which decides right or wrong, then ``diagnosis.py``, which says why.
The idea is in ``replay.py``: run the backward walk again with one faulty rule, and see whether
that gives the learner's numbers.
"""
