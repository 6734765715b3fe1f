"""From scopes to a tree of cliques. This layer sees which variables meet, never their tables."""

from jtree.structure.cliques import CliqueTree, triangulate
from jtree.structure.elimination import measure
from jtree.structure.search import find_order, improve_order, quick_order

__all__ = ["CliqueTree", "find_order", "improve_order", "measure", "quick_order", "triangulate"]
