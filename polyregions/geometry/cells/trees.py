"""A decision tree's cells."""

import numpy as np

from ...basics.arrays import Floats, Ints
from ...basics.compiling import kernel
from ...forms.planar import PlaneTree
from .mesh import NO_CELL, OWNER, TOLERANCE, A, B, C, Mesh, MeshArrays, split_cell


def cut_tree(mesh: Mesh, tree: PlaneTree) -> None:
    functions = np.c_[tree.rows[:, :3], mesh.tolerance(tree.rows[:, 0], tree.rows[:, 1])]
    _descend(functions, tree.children.astype(np.int64), tree.owners.astype(np.int64), mesh.arrays)
    mesh.check()


@kernel(seconds_per_row=3e-5)
def _descend(functions: Floats, children: Ints, owners: Ints, arrays: MeshArrays) -> None:
    pending = [(0, 0)]
    while pending:
        cell, node = pending.pop()
        if children[node, 0] < 0:
            arrays.cells[cell, OWNER] = owners[node]
            continue
        function = functions[node, A], functions[node, B], functions[node, C], functions[node, TOLERANCE]
        for side, part in enumerate(split_cell(arrays, cell, function, (0.0, 0.0), False)):
            if part != NO_CELL:
                pending.append((part, children[node, side]))
