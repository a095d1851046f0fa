"""What the engine guarantees beyond the chain rule. ``core`` reads well without any of it.

- ``snapshots``: the gradient is that of the forward pass that ran;
- ``writes``, over ``views``, ``memory`` and ``draft``: views and writes are NumPy's;
- ``no_silent_cut``: nothing drops a gradient without saying so;
- ``zero_blame``: a path not taken passes zero, even through an infinite slope;
- ``saturation``: the log loss of a sigmoid or a softmax is exact;
- ``labels``: where pandas would mean something else, there is an error;
- ``freeing``: graphs of any depth are freed, and old losses are light.
"""
