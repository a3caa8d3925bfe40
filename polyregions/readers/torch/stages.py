"""A tape with ReLUs, cut at each of them into affine stages."""

import math
from functools import partial

import numpy as np
import torch

from ...basics.arrays import Bools, Floats
from ...forms.planar import Layer, Stage
from .tape import Tape

MOST_TABULATED = 2**20  # weights of a stage


def stages_of(tape: Tape, spanning_rows: Floats) -> list[Stage]:
    needed, kinks = tape.needed(), tape.kinks()
    last_use = {source: index for index in needed for source in tape.nodes[index].inputs} | {tape.output: math.inf}
    shapes: dict[int, torch.Size] = {}  # each stage notes them for the next

    def between(start: int, stop: float) -> Stage:
        """From the output of one ReLU, or the input, to the input of the next, or the output."""
        nodes = [index for index in needed if start < index < stop]
        carried_in = [index for index in last_use if index < start < last_use[index]]
        carried_out = [index for index in last_use if index < stop < last_use[index]]
        result = tape.output if stop == math.inf else tape.nodes[int(stop)].inputs[0]

        def stage(activations: Floats, carried: Floats, is_point: Bools) -> tuple[Floats, Floats]:
            if start == 0:
                values = {0: tape.load(np.c_[activations, is_point] @ spanning_rows)}
            else:
                parts = torch.from_numpy(carried).split([shapes[index].numel() for index in carried_in], 1)
                values = dict(zip([start, *carried_in], [torch.from_numpy(activations), *parts]))
                values = {index: part.to(tape.device).reshape(-1, *shapes[index]) for index, part in values.items()}
            outputs = tape.run(nodes, values, torch.from_numpy(is_point).to(tape.device), [result, *carried_out])
            shapes.update(
                zip(
                    [tape.output if stop == math.inf else int(stop), *carried_out], (each.shape[1:] for each in outputs)
                )
            )
            inputs, *rest = (each.reshape(len(is_point), -1).numpy(force=True) for each in outputs)
            return inputs, np.hstack([inputs[:, :0], *rest])

        return stage

    return list(map(between, [0, *kinks], [*kinks, math.inf]))


def tabulated(stages: list[Stage], centre: Floats, most_width: int) -> list[Stage]:
    """Stages become matrices while they are small and carry nothing, and then need neither torch nor its threads."""
    width = 2
    for place, stage in enumerate(stages):
        if width * most_width > MOST_TABULATED:
            break
        inputs = np.eye(width + 1, width)
        inputs[-1] = 0 if place else centre  # which keeps the digits of a window far from the origin
        rows, carried = stage(inputs, np.zeros((width + 1, 0)), np.arange(width + 1) == width)
        if carried.size:
            break
        layer, width = Layer(np.ascontiguousarray(rows[:-1]), rows[-1]), rows.shape[1]
        stages[place] = layer if place else partial(_about, centre, layer)
    return stages


def _about(centre: Floats, layer: Layer, points: Floats, carried: Floats, is_point: Bools) -> tuple[Floats, Floats]:
    return layer(points - is_point[:, None] * centre, carried, is_point)
