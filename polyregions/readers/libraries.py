"""The readers of libraries whose models may also stand inside scikit-learn's wrappers."""

from .boosters.catboost import CatBoost
from .boosters.lightgbm import LightGBM
from .boosters.xgboost import XGBoost
from .function import Predictor
from .skorch import Skorch
from .types import ByType

LIBRARIES: ByType[type[Predictor]] = ByType({
    "xgboost: Booster XGBModel XGBClassifier XGBRegressor XGBRFClassifier XGBRFRegressor XGBRanker": XGBoost,
    "lightgbm: Booster LGBMModel LGBMClassifier LGBMRegressor LGBMRanker": LightGBM,
    "catboost: CatBoost CatBoostClassifier CatBoostRegressor CatBoostRanker": CatBoost,
    "skorch: NeuralNet": Skorch,
})  # fmt: skip
