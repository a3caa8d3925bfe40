"""The form of a module, from the tape of one pass."""

from dataclasses import dataclass

import numpy as np

from ...basics.arrays import Bools, Floats
from ...basics.errors import NotExactError
from ...forms.affine import Affine
from ...forms.form import Form, Linear
from ...forms.planar import PlaneNetwork, Planes
from ...space.slice import Slice
from ..features import Features
from .stages import stages_of, tabulated
from .tape import Tape


@dataclass
class Taped(Form):
    tape: Tape
    features: Features
    width: int  # the most values that the module holds for one input
    batch: int

    def __post_init__(self) -> None:
        if kinks := self.tape.kinks():
            self.why_not_linear = f"{self.tape.nodes[kinks[0]].culprit} is not affine, so the model is not linear."

    def on(self, plane: Slice) -> Planes | PlaneNetwork:
        spanning = self.features.transform(plane.spanning_rows())
        if not self.is_linear:
            centre = np.mean([plane.xlim, plane.ylim], axis=1)
            return PlaneNetwork(tabulated(stages_of(self.tape, spanning), centre, self.width), self.width)
        coefficients = self.tape.replay(spanning, [False, False, True]).T
        if not (np.isfinite(coefficients[:, :2]).all() and np.isfinite(coefficients[:, 2].max())):
            raise NotExactError("Some of the module's values are not finite.")
        return Planes(np.c_[coefficients, np.zeros(len(coefficients))])

    def linear(self, moving: Bools | None = None) -> Linear:
        if not self.is_linear:
            return super().linear()
        bias = self._scores_at_zero()
        return Affine(self.tape.jacobian(len(bias), self.batch), bias, self.features).linear()

    def term_sizes(self, plane: Slice) -> Floats:
        """The scores at the zero input show how large the terms are that may have cancelled."""
        return abs(self._scores_at_zero())

    def _scores_at_zero(self) -> Floats:
        return self.tape.replay(np.zeros((1, int(np.prod(self.tape.input_shape)))), True)[0]
