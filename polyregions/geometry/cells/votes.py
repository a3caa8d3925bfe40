"""The cells of a one-against-one vote. Only lines that can still change the outcome are cut along."""

import numpy as np

from ...basics.arrays import Floats, Ints
from ...basics.progress import progress
from ...forms.planar import PlaneVotes
from .bounds import NOISE, SmallNetwork
from .mesh import NO_CELL, OWNER, Mesh
from .networks import cut_small


def cut_votes(mesh: Mesh, votes: PlaneVotes) -> None:
    first, second = np.triu_indices(votes.classes, 1)
    rows, tolerance = votes.rows[:, :3], mesh.tolerance(votes.rows[:, 0], votes.rows[:, 1])
    sums = np.zeros((votes.classes, 3))
    np.add.at(sums, second, rows)
    np.subtract.at(sums, first, rows)

    def tally(voters: Ints) -> Ints:
        return np.bincount(voters, minlength=votes.classes)

    pending = [(0, np.arange(len(rows)), tally(first[:0]))]
    with progress("Cutting cells", None, " cells") as advance:
        while pending:
            cell, pairs, sure = pending.pop()
            advance(1)
            values = mesh.corners(cell) @ rows[pairs, :2].T + rows[pairs, 2]
            above, below = values.max(axis=0) > tolerance[pairs], values.min(axis=0) < -tolerance[pairs]
            for_second = ~below if votes.zero_votes_second else above
            sure = sure + tally(np.where(for_second, second[pairs], first[pairs])[~(above & below)])
            pairs = pairs[above & below]
            possible = sure + tally(first[pairs]) + tally(second[pairs])
            leader = sure.argmax()
            may_win = possible >= sure[leader]
            if not votes.ties_by_sum:
                may_win[leader + 1 :] = possible[leader + 1 :] > sure[leader]
            pairs = pairs[may_win[first[pairs]] | may_win[second[pairs]]]
            contenders = np.flatnonzero(may_win)
            if len(contenders) == 1:
                mesh.cells[cell, OWNER] = contenders[0]
            elif len(pairs) == 0:
                _break_tie(mesh, cell, contenders, sums, rows)
            else:
                pair = pairs[(possible[first[pairs]] + possible[second[pairs]]).argmax()]
                a, b, c = rows[pair].tolist()
                parts = mesh.split(cell, (a, b, c, float(tolerance[pair])))
                for part, voter in zip(parts, (first[pair], second[pair])):
                    if part != NO_CELL:
                        pending.append((part, pairs[pairs != pair], sure + tally(voter[None])))


def _break_tie(mesh: Mesh, cell: int, tied: Ints, sums: Floats, rows: Floats) -> None:
    noise = np.full(
        len(tied), NOISE * (abs(rows) @ [max(map(abs, mesh.box[:2])), max(map(abs, mesh.box[2:])), 1]).max()
    )
    cut_small(mesh, cell, mesh.box, SmallNetwork(sums[tied].T.copy(), np.zeros(0), tied[:0], tied, (0.0, 0.0), noise))
