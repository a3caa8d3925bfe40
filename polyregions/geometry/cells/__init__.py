"""Exact faces of piecewise-linear models."""

from collections.abc import Callable

from ...basics.arrays import Floats, Ints
from ...forms.planar import PlaneNetwork, PlaneTree, PlaneVotes, Sites
from ..box import Box
from ..faces import Faces
from .mesh import Mesh, cut_up
from .networks import cut_network
from .sites import site_faces
from .trees import cut_tree
from .votes import cut_votes


def class_faces(
    form: PlaneNetwork | PlaneVotes | PlaneTree | Sites, box: Box, max_cells: int, ask: Callable[[Floats], Ints]
) -> Faces:
    """Faces that one class wins each. `ask` gives the model's own answers, for ties that its parameters leave open."""
    if isinstance(form, Sites):
        return site_faces(form, box, ask)

    def cut(mesh: Mesh) -> None:
        if isinstance(form, PlaneNetwork):
            cut_network(mesh, form, by_class=True)
        elif isinstance(form, PlaneVotes):
            cut_votes(mesh, form)
        else:
            cut_tree(mesh, form)

    return cut_up(box, max_cells, cut).faces()


def cell_faces(network: PlaneNetwork, box: Box, max_cells: int) -> Faces:
    """Faces that are owned by the number of the linear cell that they belong to."""
    mesh = cut_up(box, max_cells, lambda mesh: cut_network(mesh, network, by_class=False))
    mesh.number_cells()
    return mesh.faces()
