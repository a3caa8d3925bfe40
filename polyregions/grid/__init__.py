"""Dense grids in batched torch. torch is imported on first use."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, get_args

from ..basics.classes import Classes, Label
from ..readers.view import View
from ..regions.regions import Layer
from ..space.window import Window, as_resolution, as_slice, window_of

if TYPE_CHECKING:
    import torch
    from matplotlib.axes import Axes

Response = Literal["winner", "boundary", "confidence", "margin", "scores", "probabilities"]

MOST_PIXELS_A_SIDE = 2**20


@dataclass(frozen=True, eq=False, repr=False)
class Grid:
    """A model's response at the centre of each pixel of a window.

    Attributes
    ----------
    values : tensor of shape (rows, columns), or (rows, columns, classes) for scores and probabilities
        On the device that computed it. Row 0 is at the lowest y.
    x, y : float64 tensors on the CPU
        The centres of the columns and of the rows.
    response : str
    window : Window
    """

    values: "torch.Tensor"
    x: "torch.Tensor"
    y: "torch.Tensor"
    response: Response
    window: Window
    _classes: Classes

    @cached_property
    def classes(self) -> tuple[Label, ...]:
        """The labels in score order. Winners index into these."""
        return tuple(self._classes.labels)

    def plot(
        self,
        *,
        ax: "Axes | None" = None,
        colors: Any = None,
        names: Any = None,
        label: Label = None,
        legend: Layer = True,
    ) -> "Axes":
        """Draw the grid as an image on the given Axes, or the current one, and return it.

        `colors` styles the classes of a winner grid as in `Regions.plot`, and is the colormap of any other.
        `label` picks the class whose score or probability is shown, in place of the largest.
        `legend` switches or styles the legend or the colour bar. Scores of both signs get a line at zero.

        Returns
        -------
        matplotlib Axes

        Raises
        ------
        ValueError
            If `label` is given for a grid that has no axis of classes, or if the Axes are polar or 3D.
        KeyError
            If `label` is not one of the classes.
        """
        from ..plot.images import draw_grid

        return draw_grid(self, ax, colors, names, label, legend)

    def __repr__(self) -> str:
        return (
            f"<Grid: {self.response} of {len(self._classes):,} classes at {len(self.x)} x {len(self.y)} pixels "
            f"in {self.window}, on {self.values.device}>"
        )


def evaluate_grid(
    model: Any,
    window: Any,
    *,
    resolution: int | tuple[int, int] = 512,
    response: Response = "winner",
    device: Any = None,
    labels: Iterable[Label] | None = None,
    threshold: float | None = None,
) -> Grid:
    """Evaluate a model at every pixel of a window.

    >>> evaluate_grid(([[0, 0], [1, 0], [0, 1]], [0, -2, -1]), ((0, 4), (0, 2)), resolution=(4, 2)).values
    tensor([[0, 0, 1, 1],
            [2, 2, 1, 1]], dtype=torch.int8)

    Parameters
    ----------
    model, window, labels, threshold
        As for `decision_regions`.
    resolution : n or (columns, rows)
    response : str
        ``"winner"``: indices into ``.classes``, in the smallest signed integer type that holds them.
        ``"boundary"``: true where the winner differs from the next pixel's to the right or above.
        ``"confidence"``: the winner's probability.
        ``"margin"``: the best score less the second.
        ``"scores"``, ``"probabilities"``: with a last axis of classes.
    device : torch device, default the model's
        The model itself is never moved.

    Returns
    -------
    Grid
        Its ``.values`` are indexed ``[row, column]``, with row 0 at the lowest y.

    Raises
    ------
    ValueError
        If the model cannot give the response or gives NaN, or if the grid would be larger than 8 GiB.
    """
    if response not in get_args(Response):
        raise ValueError(f"response must be one of {get_args(Response)}, but got {response!r}.")
    plane, (columns, rows) = as_slice(window), as_resolution(resolution, MOST_PIXELS_A_SIDE)
    from .fill import fill_grid

    view = View(model, plane, labels, threshold)
    values, x, y, classes = fill_grid(view, columns, rows, response, device)
    return Grid(values, x, y, response, window_of(view.plane), classes)
