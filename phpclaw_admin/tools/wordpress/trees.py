"""Walk the parent links of pages, terms and menu items, which a damaged site may have tied in a loop."""

from collections.abc import Mapping


def ancestors(node: int, parent_of: Mapping[int, int]) -> list[int]:
    """Nearest first. A parent that is not itself in the mapping ends the line."""
    line = {node: None}
    while (node := parent_of.get(node, 0)) in parent_of and node not in line:
        line[node] = None
    return list(line)[1:]
