"""Nested dicts, lists and tuples, taken apart into their leaves and put together again."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from numbers import Number
from typing import Any

Path = tuple[Any, ...]


def flatten(tree: Any) -> tuple[list[Any], Callable[[Iterable[Any]], Any]]:
    """The leaves of ``tree``, and a function that lays other leaves out in the same way."""
    if hasattr(tree, "shape") or not isinstance(tree, (list, tuple, Mapping, Iterator)):
        return [tree], lambda leaves: next(iter(leaves))
    if isinstance(tree, Iterator):  # Such as model.parameters().
        tree = list(tree)
    return [leaf for _, leaf in paths(tree)], lambda leaves: _rebuild(tree, iter(leaves))


def paths(tree: Any, prefix: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Each leaf, with the keys and positions that lead to it."""
    if isinstance(tree, (list, tuple, Mapping)):
        for key, branch in tree.items() if isinstance(tree, Mapping) else enumerate(tree):
            yield from paths(branch, (*prefix, key))
    else:
        yield prefix, tree


def _rebuild(tree: Any, leaves: Iterator[Any]) -> Any:
    return mapped(lambda path, leaf: next(leaves), tree)


def mapped(
    function: Callable[[Path, Any], Any], tree: Any, is_leaf: Any = None, path: Path = ()
) -> Any:
    """``tree``, with ``function(path, leaf)`` for each leaf, and each branch that ``is_leaf``."""
    if not isinstance(tree, (list, tuple, Mapping)) or (is_leaf and is_leaf(tree)):
        return function(path, tree)
    keys = tree.keys() if isinstance(tree, Mapping) else range(len(tree))
    branches = [mapped(function, tree[key], is_leaf, (*path, key)) for key in keys]
    if isinstance(tree, Mapping):
        return dict(zip(keys, branches))
    return tree._make(branches) if hasattr(tree, "_make") else type(tree)(branches)


def is_vector(x: Any) -> bool:
    return type(x) is list and bool(x) and all(isinstance(n, Number) for n in x)


def leaves_of(tree: Any, vectors: bool) -> tuple[list[Any], Callable[[Any], Any]]:
    """As ``flatten``. With ``vectors``, a flat list of numbers is one leaf."""
    if not vectors:
        return flatten(tree)
    found: list[Any] = []
    mapped(lambda _, leaf: found.append(leaf), tree, is_vector)

    def rebuild(leaves: Any) -> Any:
        remaining = iter(leaves)
        return mapped(lambda *_: next(remaining), tree, is_vector)

    return found, rebuild
