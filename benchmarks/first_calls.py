"""Whole fresh processes that draw a classroom picture, beside the same script on DecisionBoundaryDisplay."""

import os
import subprocess
import sys
import tempfile
import time

from .timing import duration, row, table

TARGET = 1.6  # times the peer's script, at most

SCRIPT = """
import io, warnings
import matplotlib.pyplot as plt
from sklearn.datasets import make_blobs, make_moons
warnings.simplefilter("ignore")
X, y = {data}
{model}
{picture}
plt.savefig(io.BytesIO())
"""
OURS = "import polyregions as pr; pr.plot_regions(model, X, y, exact=True)"
PEER = """
from sklearn.inspection import DecisionBoundaryDisplay
DecisionBoundaryDisplay.from_estimator(estimator, X, response_method="predict").ax_.scatter(*X.T, c=y)
"""
NETWORK = """
import numpy as np, torch
from sklearn.base import BaseEstimator, ClassifierMixin
from torch import nn
torch.manual_seed(0)
model = nn.Sequential(nn.Linear(2, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, int(y.max()) + 1))
for _ in range(100):
    nn.functional.cross_entropy(model(torch.tensor(X).float()), torch.tensor(y)).backward()
    for weight in model.parameters():
        weight.data, weight.grad = weight.data - 0.05 * weight.grad, None
class Wrapped(ClassifierMixin, BaseEstimator):
    def fit(self):
        self.classes_ = np.unique(y)
        return self
    def predict(self, X):
        return model(torch.tensor(X).float()).argmax(1).numpy()
estimator = Wrapped().fit()
"""


def fitted(module, call):
    return f"from {module} import *\nmodel = estimator = {call}.fit(X, y)"


MODELS = [
    ("logistic regression", 1000, fitted("sklearn.linear_model", "LogisticRegression()")),
    ("linear SVC", 1000, fitted("sklearn.svm", "SVC(kernel='linear')")),
    ("`MLPClassifier`", 1000, fitted("sklearn.neural_network", "MLPClassifier(random_state=0)")),
    ("torch network, 64×2", 1000, NETWORK),
    ("1 neighbour", 1000, fitted("sklearn.neighbors", "KNeighborsClassifier(1)")),
    ("5 neighbours", 1000, fitted("sklearn.neighbors", "KNeighborsClassifier()")),
    ("tree", 1000, fitted("sklearn.tree", "DecisionTreeClassifier(random_state=0)")),
    ("random forest", 150, fitted("sklearn.ensemble", "RandomForestClassifier(random_state=0)")),
    ("gradient boosting", 1000, fitted("sklearn.ensemble", "GradientBoostingClassifier(random_state=0)")),
    ("XGBoost", 1000, fitted("xgboost", "XGBClassifier()")),
    ("LightGBM", 1000, fitted("lightgbm", "LGBMClassifier(verbose=-1)")),
]
DATA = ["make_moons({}, noise=0.25, random_state=0)", "make_blobs({}, centers=4, random_state=0)"]


def seconds(script, cache):
    start = time.perf_counter()
    environment = os.environ | {"NUMBA_CACHE_DIR": cache}
    result = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True, check=True)
    return time.perf_counter() - start, "compiling" in result.stderr


def cells(model, data, turns):
    ours, peer = (SCRIPT.format(data=data, model=model, picture=picture) for picture in (OURS, PEER))
    times = []
    for _ in range(turns):
        with tempfile.TemporaryDirectory() as empty:
            times.append((seconds(ours, empty), seconds(peer, empty)))
    (own, has_compiled), (theirs, _) = map(min, zip(*times))
    return f"{duration(own)}{'†' * has_compiled}", f"{own / theirs:.2f}×" + " **missed**" * (own / theirs > TARGET)


def main(options):
    table("First pictures, with an empty cache", "model", "points", "two moons", "/ peer's", "four blobs", "/ peer's")
    for name, count, model in MODELS:
        results = [cells(model, data.format(count), 1 if options.quick else 3) for data in DATA]
        row(name, f"{count:,}", *results[0], *results[1])
