"""Exact cells of piecewise-linear models."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...forms.planar import PlaneNetwork, PlaneTrees, PlaneVotes, Sites
from ..box import Box
from ..faces import Faces
from ..linear import rounded_partition
from ..partition import Edges
from ..repair import repair
from .mesh import OWNER, TIED, Mesh, cut_up
from .neighbours import cut_neighbours
from .networks import cut_network
from .ties import ALONE, Ask, owners_all_over, twins_of
from .trees import cut_trees
from .votes import cut_votes


class Cells(NamedTuple):
    faces: Faces  # all, or where there are very many, enough to check the rest by
    edges: Callable[[], Edges]  # between their classes


def class_cells(form: PlaneNetwork | PlaneVotes | PlaneTrees | Sites, box: Box, max_cells: int, ask: Ask) -> Cells:
    """Cells that one class wins each. `ask` gives the model's own answers, for ties that its parameters leave open."""
    if isinstance(form, Sites) and form.k == 1:
        faces = _nearest_site(form, box, ask)
        return Cells(faces, lambda: repair(faces, box))

    def cut(mesh: Mesh) -> None:
        if isinstance(form, PlaneNetwork):
            cut_network(mesh, form, by_class=True)
        elif isinstance(form, PlaneVotes):
            cut_votes(mesh, form)
        elif isinstance(form, PlaneTrees):
            cut_trees(mesh, form)
        else:
            cut_neighbours(mesh, form)

    mesh = cut_up(box, max_cells, cut)
    if len(tied := np.flatnonzero(mesh.cells[: len(mesh), OWNER] == TIED)):
        tied_faces = mesh.faces(tied)
        # Trees give the same sums all over a cell.
        is_even = isinstance(form, PlaneTrees)
        mesh.cells[tied, OWNER] = ask(tied_faces.middles()) if is_even else owners_all_over(tied_faces, box, ask)
    if mesh.is_unrounded:
        edges, some = mesh.outline()
        return Cells(some, lambda: edges)
    faces = mesh.faces()
    return Cells(faces, lambda: repair(faces, box))


def _nearest_site(sites: Sites, box: Box, ask: Ask) -> Faces:
    """One neighbour needs no mesh: its cells are those of the linear envelope, whose signs are exact."""
    faces = Faces.of(rounded_partition(sites.rows, box)[0])
    owners, tied = sites.owners[faces.owners], np.flatnonzero(twins_of(sites)[0][faces.owners] != ALONE)
    if len(tied):
        owners[tied] = owners_all_over(faces.take(tied), box, ask)
    return faces._replace(owners=owners)


def cell_faces(network: PlaneNetwork, box: Box, max_cells: int) -> Faces:
    """Faces that are owned by the number of the linear cell that they belong to."""
    mesh = cut_up(box, max_cells, lambda mesh: cut_network(mesh, network, by_class=False))
    mesh.number_cells()
    return mesh.faces()
