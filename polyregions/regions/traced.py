"""The traced route: what the model can be asked in the evaluations or the time allowed, and the regions from that."""

import math
from functools import partial

import numpy as np

from ..basics.arrays import Floats
from ..basics.progress import progress
from ..geometry.assembly import assemble
from ..geometry.partition import Partition
from ..geometry.tracing import trace
from ..geometry.tracing.plan import Plan
from ..geometry.tracing.seeds import with_seeds
from ..geometry.tracing.specks import without_specks
from ..readers.view import View
from .regions import Regions

LEAST_EVALUATIONS = 100
LENIENCE = 1.5  # times the seconds aimed for, that the default may take before it is cut down
ROUND_NUMBERS = (10, 15, 20, 30, 50, 70)  # so that a rerun mostly comes to the same limit


def traced_regions(
    view: View, resolution: tuple[int, int] | None, seeds: Floats, may_drop_seeds: bool, reason: str
) -> Regions:
    box, meter = view.plane.box, view.meter
    seeds = seeds[((seeds >= box[::2]) & (seeds <= box[1::2])).all(axis=1)]
    with view.model.running():
        limit = meter.limit
        if meter.seconds < math.inf:
            limit = max(_limit_in_time(view), _least_limit(0 if may_drop_seeds else len(seeds)))
        view.require_pointwise()
        allowed = min(_tracing_share(limit), meter.left)
        if may_drop_seeds and len(seeds) > allowed / 4:
            seeds = seeds[np.linspace(0, len(seeds) - 1, int(allowed / 4), dtype=int)]
        plan = Plan(resolution, allowed - len(seeds)) if resolution else Plan.within(allowed - len(seeds))
        _require_room(plan, len(seeds), limit)
        partition, evaluations = _partition(view, plan, seeds)

    how = "traced at resolution {} x {} with {:,} evaluations".format(*plan.resolution, evaluations)
    if limit < math.inf:
        why = f" to take about {meter.seconds:g} s" if meter.seconds < math.inf else ""
        is_binding = (plan.is_tight and not resolution) or evaluations > 0.8 * plan.limit
        how += f" (max_evaluations={limit}{why}; raise {'it' if is_binding else 'resolution='} for more detail)"
    return Regions(partition, view.decision.sorted()[0], view.plane, f"{how}: {reason}")


def _limit_in_time(view: View) -> float:
    """Infinite if the model is quick enough for the default. Its batches grow until that stops making it quicker."""
    meter, stalls = view.meter, 0
    while meter.row_seconds * Plan().budget > LENIENCE * meter.seconds:
        if stalls == 2:  # one may be a hiccup
            rows = max(meter.seconds / meter.row_seconds - meter.spent, LEAST_EVALUATIONS)
            unit = 10 ** (int(math.log10(rows)) - 1)
            return max(number * unit for number in ROUND_NUMBERS if number * unit <= rows)
        before = meter.row_seconds
        view.winners_at(view.plane.spread_points(meter.batch_rows(view.model.batch_size())))
        stalls += meter.row_seconds > 0.8 * before
    return math.inf


def _tracing_share(limit: float) -> float:
    """Reading and checks get a fixed part. Their cost varies with the clock, and a limit must give one result."""
    return limit - 32 - int(min(limit / 32, 600))


def _least_limit(points: int) -> int:
    """One that has room for so many given points, and for tracing around them."""
    return LEAST_EVALUATIONS + 3 * points


def _require_room(plan: Plan, seeds: int, limit: float) -> None:
    if seeds > plan.limit:
        raise ValueError(
            f"max_evaluations={limit} is too few for {seeds:,} seeds, which take one each and may take half of all. "
            f"Pass fewer seeds, or max_evaluations={_least_limit(seeds)}."
        )
    if plan.coarse_nodes > plan.limit:
        raise ValueError(
            f"max_evaluations={limit} leaves {plan.limit:,} for tracing, but the grid of resolution={plan.resolution} "
            f"has {plan.coarse_nodes:,} points. Pass a lower resolution= or none, or "
            f"max_evaluations={limit + _least_limit(plan.coarse_nodes)}."
        )


def _partition(view: View, plan: Plan, seeds: Floats) -> tuple[Partition, int]:
    box = view.plane.box
    with progress("Tracing", plan.budget + len(seeds), " points") as advance:
        decide = partial(view.winners_at, advance=advance)
        labels = decide(seeds)
        edges, evaluations = trace(decide, box, plan, seeds, labels)
    moves = view.decision.sorted()[1]
    if moves is not None:
        edges, labels = edges.relabelled(moves), moves[labels]
    partition = assemble(edges)
    if view.model.is_coarse:
        partition = without_specks(partition, box)
    return with_seeds(partition, seeds, labels, box), evaluations + len(seeds)
