"""The numeric columns that a pipeline takes for categories."""

from contextlib import suppress
from typing import Any

import numpy as np

from ...basics.arrays import Array
from ..types import ByType
from .steps import COLUMN_TRANSFORMER
from .wrappers import CHAINS, FROZEN, links_of

ENCODERS = ByType({"sklearn.preprocessing: OneHotEncoder OrdinalEncoder TargetEncoder": True})
UNIONS = ByType({"sklearn.pipeline: FeatureUnion": True})
KEEP_VALUES = ByType({"sklearn.impute: SimpleImputer": True})


def categories_of(steps: list[Any]) -> dict[int, Array | None]:
    """The input columns that these steps encode as categories, and the values that each may take."""
    is_changed = False
    for position, step in enumerate(steps):
        if FROZEN.get(step) or CHAINS.get(step):
            inner = [step.estimator] if FROZEN.get(step) else links_of(step)
            return {} if is_changed else categories_of([*inner, *steps[position + 1 :]])
        if COLUMN_TRANSFORMER.get(step) and not is_changed:
            return {
                step._transformer_to_input_indices[name][column]: known
                for name, part, _ in step.transformers_
                if step._transformer_to_input_indices[name]
                for column, known in categories_of([part]).items()
            }
        if UNIONS.get(step) and not is_changed:
            return {
                column: known for _, part in step.transformer_list for column, known in categories_of([part]).items()
            }
        if ENCODERS.get(step):
            if len(step.categories_) != getattr(steps[0], "n_features_in_", None):
                return {}
            codes = (_as_codes(known, is_changed) for known in step.categories_)
            return {column: known for column, known in enumerate(codes) if known is not None}
        is_changed |= not KEEP_VALUES.get(step)
    return {}


def _as_codes(categories: Array, is_changed: bool) -> Array | None:
    """A step may have turned the codes into text. Numbers that a step gave, such as bins, say nothing of its input."""
    if is_changed and not all(isinstance(category, str) for category in categories):
        return None
    with suppress(TypeError, ValueError):
        return categories if categories.dtype.kind in "biuf" else categories.astype(np.float64)
    return None
