"""Modules that have a `predict` of their own, which is their real decision."""

from typing import Any

import numpy as np

from ...basics.arrays import as_array
from ...basics.classes import Label
from ...basics.errors import NotExactError
from ..function import Function
from ..outputs import Labels
from .module import Module


class ModulePredictor(Function):
    def __init__(self, module: Module, takes_tensors: bool, labels: list[Label] | None) -> None:
        def predict(inputs: Any) -> Any:
            with module.evaluating():
                return as_array(module.module.predict(module.tensor(inputs) if takes_tensors else inputs))  # type: ignore[operator]

        super().__init__(predict, None, module.window, labels, None)
        self.width = module.width

    def opaque(self) -> NotExactError:
        return NotExactError("The module's predict does not follow the largest score of its forward pass.")


def dissenting_predictor(module: Module, labels: list[Label] | None) -> Function | None:
    """The module's `predict`, if that gives other labels than its scores do."""
    for takes_tensors in (True, False) if hasattr(module.module, "predict") else ():
        try:
            predictor = ModulePredictor(module, takes_tensors, labels)
        except (AttributeError, RuntimeError, TypeError, ValueError):  # it wants other arguments, or gives no decision
            continue
        decided = predictor.winners_at(module.probes)
        if isinstance(predictor.reading, Labels):
            decided = np.array(list(predictor.reading.indices), object)[decided]
        return None if (decided == module.winners_at(module.probes)).all() else predictor
    return None
