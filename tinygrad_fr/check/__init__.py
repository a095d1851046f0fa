"""Checks hand-derived gradients against autograd, and names the mistake.

The idea is in ``replay.py``: run the backward walk again with one faulty rule, and see whether that
gives the learner's numbers. In the order that ``compare`` uses them:

- ``network`` reads the graph as layers, with the help of ``activations`` and ``costs``;
- ``claims`` pairs each given gradient with its node;
- ``verdicts`` decides right or wrong, allowing for ``rounding`` and ``kinks``;
- ``diagnosis`` tries ``faults``, ``factors`` and ``layouts`` on the wrong ones;
- ``messages`` puts that into words, and ``report`` shows it.

``gradcheck`` first builds a graph from ``arguments``, and has ``audit`` check autograd itself
against finite ``differences``.
"""
