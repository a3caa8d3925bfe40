"""The model of chapter 7 of 「最短コースでわかる PyTorch &深層学習プログラミング」, and a harder one."""

from importlib.resources import files

import numpy as np
import torch

from ..basics.arrays import Floats, Ints
from ..space.window import Window

SPECIES = ("setosa", "versicolor", "virginica")


def iris_training_set() -> tuple[Floats, Ints]:
    """Sepal and petal length of the book's 75 training flowers, and their species."""
    table = np.loadtxt(files(__package__).joinpath("iris.csv").read_text("utf-8").splitlines(), delimiter=",")
    rows = table[np.random.RandomState(123).permutation(150)[75:]]
    return rows[:, [0, 2]], rows[:, 4].astype(np.int64)


def book_window(X: Floats) -> Window:
    """The book's figure spans exactly its training points."""
    return Window(*np.transpose([X.min(axis=0), X.max(axis=0)]), names=("sepal length (cm)", "petal length (cm)"))


def six_blobs() -> tuple[Floats, Ints]:
    """Synthetic points in two rows of three classes, so that some neighbours are not next in the cycle."""
    centres = np.array([[-2.2, -1.0], [0.1, -1.4], [2.3, -0.9], [-1.9, 1.4], [0.4, 0.9], [2.5, 1.6]])
    y = np.repeat(np.arange(len(centres)), 20)
    return centres[y] + np.random.default_rng(0).normal(scale=0.45, size=(len(y), 2)), y


def train(X: Floats, y: Ints, steps: int = 10_000, rate: float = 0.01) -> torch.nn.Linear:
    """Softmax regression as the book trains it: parameters filled with 1, then full-batch gradient descent."""
    model = torch.nn.Linear(2, int(y.max()) + 1, dtype=torch.float32)
    inputs, targets = torch.tensor(X, dtype=torch.float32), torch.tensor(y)
    for parameter in model.parameters():
        torch.nn.init.ones_(parameter)
    optimiser = torch.optim.SGD(model.parameters(), lr=rate)
    for _ in range(steps):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(model(inputs), targets).backward()
        optimiser.step()
    return model
