"""Checks hand-derived gradients against autograd, and names the mistake.

The idea is in ``truth/replay.py``: run the backward walk again with one faulty rule, and see
whether that gives the learner's numbers. ``judge`` decides right or wrong from what is ``given``
and from the ``truth``, and asks for a ``diagnosis``. ``gradcheck`` also has ``audit`` check
autograd itself. Both end in a ``report``.
"""
