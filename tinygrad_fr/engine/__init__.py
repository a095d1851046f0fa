"""The computation graph, and the walk that passes blame back through it.

Start reading at ``walk.py``, then ``node.py``.
"""

import sys

import numpy as np

# A graph is freed all at once. By default glibc then hands its memory back to the system, and the
# next step spends more time on page faults than on arithmetic. Once it has seen one large block
# come and go, it keeps twice that much at hand. The block is never touched, so it costs nothing.
if sys.platform == "linux":
    np.empty(31 * 2**20, np.uint8)
