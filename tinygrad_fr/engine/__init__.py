"""The computation graph, and the walk that passes blame back through it.

Start reading at ``walk.py``, then ``node.py``.
"""
