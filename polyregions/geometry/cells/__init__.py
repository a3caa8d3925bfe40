"""Exact cells of piecewise-linear models."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...basics.compiling import Kernel
from ...forms.planar import PlaneNetwork, PlaneTrees, PlaneVotes, Sites
from ..box import Box
from ..envelope import envelope
from ..faces import Faces
from ..linear import rounded_partition
from ..partition import Edges
from ..repair import repair
from .mesh import OWNER, TIED, Mesh, cut_up
from .neighbours import cut_by_sites, cut_neighbours
from .networks import cut_by_units, cut_network
from .ties import ALONE, Ask, owners_all_over, twins_of
from .tiles import Judge
from .trees import cut_by_trees, cut_trees
from .votes import cut_votes


class Cells(NamedTuple):
    faces: Faces  # all, or where there are very many, enough to check the rest by
    rounded_edges: Edges  # between their classes. Where vertices were rounded, these may cross by a hair.
    edges: Callable[[], Edges]  # that never cross


def class_cells(
    form: PlaneNetwork | PlaneVotes | PlaneTrees | Sites, box: Box, max_cells: int, ask: Ask, judge: Judge | None = None
) -> Cells:
    """Cells that one class wins each. `ask` gives the model's own answers, for ties that its parameters leave open."""
    if isinstance(form, Sites) and form.k == 1:
        return _nearest_site(form, box, ask)

    def cut(mesh: Mesh) -> None:
        if isinstance(form, PlaneNetwork):
            cut_network(mesh, form, True, judge)
        elif isinstance(form, PlaneVotes):
            cut_votes(mesh, form)
        elif isinstance(form, PlaneTrees):
            cut_trees(mesh, form, judge)
        else:
            cut_neighbours(mesh, form, judge)

    mesh = cut_up(box, max_cells, cut)
    if len(tied := np.flatnonzero(mesh.cells[: len(mesh), OWNER] == TIED)):
        tied_faces = mesh.faces(tied)
        # Trees give the same sums all over a cell.
        is_even = isinstance(form, PlaneTrees)
        mesh.cells[tied, OWNER] = ask(tied_faces.middles()) if is_even else owners_all_over(tied_faces, box, ask)
    edges, some, is_sound = mesh.outline()
    return Cells(some, edges, lambda: edges if is_sound else repair(mesh.faces(), box))


def cutting_kernel(form: PlaneNetwork | PlaneVotes | PlaneTrees | Sites) -> Kernel[..., Any]:
    """The one that most of the work falls to."""
    if isinstance(form, Sites):
        return envelope if form.k == 1 else cut_by_sites
    return cut_by_trees if isinstance(form, PlaneTrees) else cut_by_units


def _nearest_site(sites: Sites, box: Box, ask: Ask) -> Cells:
    """One neighbour needs no mesh: its cells are those of the linear envelope, whose signs are exact."""
    partition, is_sound = rounded_partition(sites.rows, box)
    faces, owners = Faces.of(partition), sites.owners.copy()
    if len(tied := np.flatnonzero(twins_of(sites)[0][faces.owners] != ALONE)):
        owners[faces.owners[tied]] = owners_all_over(faces.take(tied), box, ask)
    faces, edges = faces._replace(owners=owners[faces.owners]), partition.edges().relabelled(owners)
    return Cells(faces, edges, lambda: edges if is_sound else repair(faces, box))


def numbered_edges(network: PlaneNetwork, box: Box, max_cells: int) -> Edges:
    """Between the linear cells, by their numbers."""
    mesh = cut_up(box, max_cells, lambda mesh: cut_network(mesh, network, by_class=False))
    mesh.number_cells()
    edges, _, is_sound = mesh.outline()
    return edges if is_sound else repair(mesh.faces(), box)
