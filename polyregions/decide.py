"""The entrance: from a model and a window to regions."""

from collections.abc import Iterable
from typing import Any

from .classes import Label
from .errors import NotExactError
from .geometry.linear import linear_partition
from .models import read_model
from .regions import Regions
from .window import as_window


def decision_regions(
    model: Any,
    window: Any,
    *,
    labels: Iterable[Label] | None = None,
    exact: bool | None = None,
    threshold: float | None = None,
) -> Regions:
    """The regions of a window in which each class wins."""
    window = as_window(window)
    classifier = read_model(model, window, labels, threshold)
    try:
        partition = linear_partition(classifier.planes(), window.box)
    except NotExactError:
        classifier.require_pointwise()
        raise
    return Regions(partition, classifier.classes, window.named(classifier.window.names))
