"""Works out which arguments of f the result of ``analytic(*args)`` holds the gradients of."""

import math
from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

from ...core.variable import Variable
from ...transforms.trees import flatten
from .arguments import Call
from .claims import Claim, checked, meant_by, paired

_NAMES_OF_DATA = {"x", "y", "e", "t", "data", "inputs", "labels", "target", "targets"}


class Pairing(NamedTuple):
    claims: list[Claim]
    is_a_guess: bool = False
    others: Mapping[Any, Any] = {}  # Gradients by a name that no argument has.


def pair_with_arguments(
    call: Call, gradients: Any, positions: Sequence[int], chosen_by_user: bool
) -> Pairing:
    """A dict goes by names. The rest belongs to the first arguments, unless its sizes say no."""
    variables = call.arguments(lambda x: x.variable)
    arguments = {call.names[i]: _only_variables(variables[i]) for i in positions}
    names = {x.node: x.name for x in call.inputs.values()}
    if isinstance(gradients, Mapping):
        dicts: list[Any] = [tree for tree in arguments.values() if isinstance(tree, Mapping)]
        known = ChainMap(arguments, *dicts)
        others = {key: g for key, g in gradients.items() if meant_by(key, known) is None}
        gradients = {key: g for key, g in gradients.items() if key not in others}
        return Pairing(list(paired(known, gradients, "analytic", names, True)), others=others)

    options: list[list[Claim]] = []
    errors = []
    for wrt in _layouts(list(arguments.values()), gradients, chosen_by_user):
        try:
            claims = checked(paired(wrt, gradients, "argnums", names, True))
        except (TypeError, ValueError) as error:
            errors.append(error)
            continue
        if all(map(_has_right_size, claims)) and not (options and any(map(_is_data, claims))):
            return Pairing(claims, len(claims) < len(names) and not chosen_by_user)
        options.append(claims)
    if not options:
        raise errors[0]
    return Pairing(max(options, key=_plausibility), len(options) > 1)


def _layouts(arguments: list[Any], gradients: Any, chosen_by_user: bool) -> Iterator[Any]:
    """What ``gradients`` might stand beside: several arguments, or a single one."""
    count = len(gradients) if isinstance(gradients, (list, tuple)) else 0
    if chosen_by_user or count > len(arguments) > 1:
        yield from arguments if len(arguments) == 1 else ()
        yield arguments
    if not chosen_by_user:
        # A list of gradients beside a first argument that is a list is the usual case.
        yield from (tree for tree in arguments[:1] if not isinstance(tree, Variable))
        yield from combinations(arguments, count) if count else ()
        yield from arguments
        yield arguments


def _only_variables(tree: Any) -> Any:
    """``tree`` without its settings, such as the name of an activation."""

    def has_some(branch: Any) -> bool:
        return any(isinstance(leaf, Variable) for leaf in flatten(branch)[0])

    if isinstance(tree, Mapping):
        return {key: _only_variables(branch) for key, branch in tree.items() if has_some(branch)}
    if isinstance(tree, (list, tuple)):
        return [_only_variables(branch) for branch in tree if has_some(branch)]
    return tree


def _has_right_size(claim: Claim) -> bool:
    return bool(claim.given.size == math.prod(claim.shape))


def _is_data(claim: Claim) -> bool:
    return claim.name.lower().partition("_")[0] in _NAMES_OF_DATA


def _plausibility(claims: list[Claim]) -> tuple[float, ...]:
    """A gradient that was not summed has the size of y, yet is more likely that of the bias."""
    sizes = [(claim.given.size, math.prod(claim.shape)) for claim in claims]
    related = sum(given % right == 0 or given == 1 for given, right in sizes)
    return related / len(claims), -sum(map(_is_data, claims)), sum(map(_has_right_size, claims))
