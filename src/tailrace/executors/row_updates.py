"""Updates that change some rows of a variable, and can be stored without touching the others."""

from __future__ import annotations

from collections import Counter

from tailrace.engine import SCATTER, SCATTER_ADD, Node, Program, is_determined


def _fits(scatter: Node) -> bool:
    """Whether the rows are certain to suit the indices: a write in place must not fail midway."""
    return all(is_determined(x.type.shape) for x in scatter.inputs)


def row_updates(program: Program) -> dict[Node, list[Node]]:
    """For each piece of state that only scatters change, those scatters in the order they apply.

    Nothing else uses their values, so an executor may skip them, compute their indices and rows,
    and write these in place once all else is computed.
    """
    uses = Counter(x for node in program.nodes for x in node.inputs)
    uses.update([*program.results, *program.effects, *program.updates.values()])
    found = {}
    for old, node in program.updates.items():
        scatters = []
        while node.primitive in (SCATTER, SCATTER_ADD) and uses[node] == 1 and _fits(node):
            scatters.append(node)
            node = node.inputs[0]
        if node is old:
            found[old] = scatters[::-1]
    return found
