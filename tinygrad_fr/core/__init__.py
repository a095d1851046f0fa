"""All that backpropagation needs, in reading order.

- ``op``: an operation is a forward function, and one backward rule per input;
- ``node``: a value, and the op and inputs that it came from;
- ``record``: runs an op, and makes the node of its result;
- ``walk``: passes blame from a loss down to the leaves;
- ``backward``: runs the walk, and stores the results in ``.grad``;
- ``operand``, ``variable``, ``value``, ``tensor``: what users hold and compute with.

``mode`` and ``graph`` serve these. ``docs/tour.md`` follows one product through them all.
"""
