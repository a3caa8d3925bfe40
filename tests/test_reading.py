"""Models as people really hold them: each kind of misreading, with its right answer."""

import functools
import threading
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import statsmodels.api as sm
import statsmodels.formula.api as smf
import torch
from catboost import CatBoostClassifier
from matplotlib.collections import PathCollection
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.cluster import AffinityPropagation, KMeans
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, KBinsDiscretizer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC, LinearSVC
from torch import nn

import polyregions as pr

from .data import blobs, disagreement
from .heads import SQUARE, UNIT, stripes
from .modules import Forward, linear, predictor, trained_norm
from .partition import areas, check_partition

WIDE = ((-3, 3), (-3, 3))
ABOVE_FOUR_FIFTHS = 2 * (1 - np.log(4) / 4)  # the area of SQUARE where sigmoid(4x) > 0.8


def logistic(kind=LogisticRegression, **options):
    """With the logit 4x."""
    model = kind(**options).fit([[-1, 0], [1, 0]], ["no", "yes"])
    model.coef_[:], model.intercept_[:] = [4, 0], 0
    return model


def with_predict(module, predict):
    module.predict = functools.partial(predict, module)
    return module


def legend_texts(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


# Columns and rows by name


def test_scale_goes_by_name_even_where_names_are_integers():
    model, X = ([[3, 4]], [-12]), pd.DataFrame([[0, 0]], columns=[1, 0])
    assert pr.nearest_boundary(model, X, scale=pd.Series({0: 1, 1: 10})).distance == pytest.approx(
        [12 / np.hypot(30, 4)]
    )
    assert pr.nearest_boundary(model, [[0, 0]], scale=pd.Series({1: 10, 0: 1})).distance == pytest.approx(
        [12 / np.hypot(3, 40)]
    )


def test_points_in_a_frame_go_by_the_names_of_the_axes():
    X = pd.DataFrame({"u": [0.0, 3.0], "v": [0.5, 2.5]})
    regions, swapped = pr.decision_regions(stripes(3), pr.Window.around(X, margin=0.5)), X[["v", "u"]] + [1, 0]
    assert regions.label_at(swapped).tolist() == [0, 2]
    assert regions.nearest_boundary(swapped).distance == pytest.approx([1, 1])
    assert regions.window.embed(swapped).u.tolist() == [0, 3]


def test_weights_in_a_frame_go_by_name():
    X, weight = pd.DataFrame({"u": [-1, 1], "v": [-1, 1]}), pd.DataFrame({"v": [0], "u": [1]})
    for each in (weight, weight.iloc[0]):
        assert pr.decision_regions((each, -0.25), pr.Window.around(X, margin=0))[1].bounds == (0.25, -1, 1, 1)


def test_highlight_by_the_index_of_a_shuffled_frame():
    X = pd.DataFrame({"u": [0.0, 1, 2], "v": [0.0, 1, 2]}, index=[2, 0, 1])
    for highlight in (X.index[:1], (X.u == 0).sort_index(), X.u == 0):
        ax = pr.plot_regions(stripes(3), X, highlight=highlight, points=False)
        assert [each.get_offsets().tolist() for each in ax.collections if isinstance(each, PathCollection)] == [
            [[0, 0]]
        ]
        ax.clear()
    with pytest.raises(ValueError, match="not in the index"):
        pr.plot_regions(stripes(3), X, highlight=pd.Index([7]))


def test_a_function_is_not_given_an_array_to_get_round_its_check_of_the_names():
    X = pd.DataFrame(blobs(3, 2)[0], columns=["u", "v"])
    model = LogisticRegression().fit(X, blobs(3, 2)[1])
    with pytest.raises(ValueError, match="same order"):
        pr.decision_regions(lambda rows: model.predict(rows), pr.Window.around(X[["v", "u"]]))
    for method in (model.predict, model.predict_proba, model.decision_function):
        regions = pr.decision_regions(method, pr.Window.around(X[["v", "u"]]), resolution=30)
        assert disagreement(regions, lambda rows: model.predict(rows[["u", "v"]])) < 1e-3


def test_a_category_is_never_moved_but_a_binned_feature_is():
    X, y = blobs(3, 2)
    X = pd.DataFrame(X, columns=["a", "b"]).assign(code=np.repeat([1, 2], 200))
    spelled = make_pipeline(
        FunctionTransformer(lambda frame: frame.astype(str)), OneHotEncoder(handle_unknown="ignore")
    )
    model = make_pipeline(
        make_column_transformer((spelled, ["code"]), remainder=StandardScaler()), LogisticRegression()
    )
    model.fit(X, y)
    for window, fault in (
        (pr.Window.pca(X), "moves 'code'"),
        (pr.Window.around(X, at={"code": 1.5}), "holds 'code' at 1.5"),
    ):
        with pytest.raises(ValueError, match=fault):
            pr.decision_regions(model, window)
    assert pr.plot_regions(model, X, y).texts[0].get_text().startswith("Principal plane")
    bins = make_pipeline(KBinsDiscretizer(encode="ordinal", strategy="uniform"), OneHotEncoder())
    model.set_params(columntransformer__transformers=[("bins", bins, ["a"])]).fit(X, y)
    assert disagreement(pr.decision_regions(model, pr.Window.around(X), resolution=30), model.predict) < 1e-3


def test_the_callers_data_is_not_overwritten():
    X, y = blobs(3, 3)
    for data in (X, pd.DataFrame(X, columns=list("abc"))):
        model, before = make_pipeline(StandardScaler(copy=False), LogisticRegression()).fit(data.copy(), y), data.copy()
        pr.plot_regions(model, data, y, mistakes=True)
        pr.nearest_boundary(model, data)
        assert np.array_equal(data, before)


# Labels


@pytest.mark.parametrize("y", [list("ABC"), [1, 2, 3]])
@pytest.mark.parametrize("model", [stripes(3), lambda X: np.eye(3)[X[:, 0].astype(int).clip(0, 2)]])
def test_numbered_classes_are_not_drawn_beside_other_labels(model, y):
    X = [[0.5, 0], [1.5, 1], [2.5, 0]]
    with pytest.raises(ValueError, match="labels="):
        pr.plot_regions(model, X, y)
    assert legend_texts(pr.plot_regions(model, X, y, labels=y)) == list(map(str, y))


def test_labels_as_a_dict():
    names = {2: "c", 0: "a", 1: "b"}
    for model in (stripes(3), lambda X: X[:, 0].astype(int)):
        assert pr.decision_regions(model, ((0, 3), (0, 1)), labels=names)["c"].bounds == pytest.approx(
            (2, 0, 3, 1), abs=1e-4
        )
    for names in ({"yes": "+", "no": "-"}, {1: "+", 0: "-"}):
        assert pr.decision_regions(logistic(), SQUARE, labels=names)["+"].bounds == (0, -1, 1, 1)
    with pytest.raises(ValueError, match="no entry for 1"):
        pr.decision_regions(stripes(3), UNIT, labels={0: "a", 2: "c"})


DAYS = np.array(["2020-01-01", "2021-06-01"], "datetime64[ns]")


@pytest.mark.parametrize(
    ("model", "classes"),
    [
        (lambda X: DAYS[(X[:, 0] > 0.25) * 1], tuple(DAYS)),
        (lambda X: (DAYS - DAYS[0])[(X[:, 0] > 0.25) * 1], tuple(DAYS - DAYS[0])),
        (lambda X: [2**63 + 2 if x > 0.25 else -1 for x in X[:, 0]], (-1, 2**63 + 2)),
        (lambda X: [2**64 + int(x > 0.25) for x in X[:, 0]], (2**64, 2**64 + 1)),
        (lambda X: np.uint64(2**63) + (X[:, 0] > 0.25), (2**63, 2**63 + 1)),
        (lambda X: np.ma.array(np.ones(len(X), int), mask=X[:, 0] > 0.25), (1, None)),
        (lambda X: np.ma.array(X * 0 + [1, 0], mask=X * [1, 0] > 0.25), (0, 1)),
        (lambda X: pd.Categorical(np.where(X[:, 0] > 0.25, "b", "a")), ("a", "b")),
        (lambda X: (X * [1, 0] + [0, 0.25])[:, ::-1].astype(object), (0, 1)),
    ],
)
def test_outputs_keep_their_meaning(model, classes):
    regions = pr.decision_regions(model, SQUARE, resolution=20)
    assert regions.classes == classes
    assert areas(regions) == pytest.approx([2.5, 1.5], abs=1e-4)


def test_ranked_classes_are_not_taken_for_scores():
    ranked = Forward(lambda x, layer: layer(x).topk(2).indices, nn.Linear(2, 5))
    for model in (ranked, lambda X: np.argsort(-X, axis=1)):
        with pytest.raises(ValueError, match="ranked classes"):
            pr.decision_regions(model, SQUARE)
    with pytest.raises(ValueError, match="pairs of classes"):
        pr.decision_regions(SVC(decision_function_shape="ovo").fit(*blobs(3, 2)).decision_function, SQUARE)


def test_a_detectors_own_labels_and_a_class_that_is_not_listed():
    class Detector(OutlierMixin, BaseEstimator):
        def predict(self, X):
            return (X[:, 0] > 0.25) * 1

    class Abstaining(LogisticRegression):
        def predict(self, X):
            return np.where(abs(X[:, 0]) < 0.25, "unsure", super().predict(X))

    assert dict(zip(*[(regions := pr.decision_regions(Detector(), SQUARE)).classes, areas(regions)])) == pytest.approx(
        {0: 2.5, 1: 1.5}, abs=1e-4
    )
    regions = pr.decision_regions(logistic(Abstaining), SQUARE)
    assert (regions.classes, areas(regions)) == (("no", "yes", "unsure"), pytest.approx([1.5, 1.5, 1], abs=1e-4))


# Probabilities and thresholds


def test_probabilities_of_low_precision_are_not_squashed_again():
    def model(X):
        return (
            (torch.tensor(X) @ torch.tensor([[3.0, 0, -1], [0, 2, -1]]).double()).bfloat16().softmax(1).float().numpy()
        )

    grid = pr.evaluate_grid(model, SQUARE, resolution=4, response="confidence")
    pixels = torch.cartesian_prod(grid.y, grid.x).flip(1).numpy()
    assert grid.values.flatten().tolist() == model(pixels).max(axis=1).tolist()


class Tempered(LogisticRegression):
    def predict_proba(self, X):
        chance = 1 / (1 + np.exp(-self.decision_function(X) / 2))
        return np.c_[1 - chance, chance]


class TemperedPipeline(Pipeline):
    predict_proba = Tempered.predict_proba


@pytest.mark.parametrize(
    "model", [logistic(Tempered), make_pipeline(logistic(Tempered)), TemperedPipeline([("a", logistic())])]
)
def test_a_subclasses_own_probabilities(model):
    grid = pr.evaluate_grid(model, SQUARE, resolution=(4, 1), response="probabilities")
    np.testing.assert_allclose(grid.values[0, :, 1], torch.sigmoid(2 * grid.x))
    assert pr.decision_regions(model, SQUARE).exact
    assert areas(pr.decision_regions(model, SQUARE, threshold=0.8))[1] == pytest.approx(2 - np.log(4), abs=1e-4)


class Duck:
    def predict(self, X):
        return (X[:, 0] > 0) * 1

    def predict_proba(self, X):
        return logistic().predict_proba(X)


def sigmoid_module():
    return nn.Sequential(linear([[4, 0]], [0.0]), nn.Sigmoid())


def with_chances():
    module = with_predict(nn.Sequential(linear([[2, 0]], [0.0])), lambda self, x: self(x) > 0)
    module.predict_proba = lambda x: torch.sigmoid(2 * module(x))
    return module


@pytest.mark.parametrize(
    ("model", "exact"),
    [
        (logistic(), True),
        (logistic().predict, True),
        (logistic(SGDClassifier, loss="log_loss"), True),
        (FixedThresholdClassifier(FrozenEstimator(logistic()), threshold=0.3), True),
        (([[-1, 1], [3, 1]], [5, 5]), True),
        (linear([[-1, 1], [3, 1]], [5.0, 5.0]), True),
        (nn.Sequential(linear([[-1, 1], [3, 1]]), nn.LogSoftmax(1)), True),
        (nn.Sequential(linear([[1, 0], [-1, 0]]), nn.ReLU(), linear([[0, 4], [4, 0]]), nn.Softmax(1)), True),
        (with_predict(sigmoid_module(), lambda self, x: self(x) > 0.5), True),
        (with_predict(sigmoid_module(), lambda self, X: (self(torch.from_numpy(X).float()) > 0.3).numpy() * 1), True),
        (with_predict(nn.Sequential(linear([[4, 0]])), lambda self, x: self(x).sigmoid()), True),
        (with_chances(), True),
        (logistic().predict_proba, False),
        (Duck(), False),
    ],
)
def test_threshold_cuts_the_second_classes_probability(model, exact):
    regions = pr.decision_regions(model, SQUARE, threshold=0.8, resolution=20)
    assert regions.exact == exact
    assert areas(regions)[1] == pytest.approx(ABOVE_FOUR_FIFTHS, abs=1e-12 if exact else 1e-4)
    grid = pr.evaluate_grid(model, SQUARE, threshold=0.8, resolution=(50, 1))
    assert grid.values[0].tolist() == (torch.sigmoid(4 * grid.x) > 0.8).tolist()
    chances = pr.evaluate_grid(model, SQUARE, threshold=0.8, resolution=(50, 1), response="probabilities")
    np.testing.assert_allclose(chances.values[0, :, 1], torch.sigmoid(4 * grid.x), atol=1e-6)


def test_threshold_in_lines_and_distances():
    assert pr.pairwise_lines(logistic(), threshold=0.8)["no", "yes"].x_at(0) == pytest.approx(np.log(4) / 4)
    for model in (logistic(), ([[-1, 1], [3, 1]], [5, 5])):
        assert pr.nearest_boundary(model, [[0, 9]], threshold=0.8).distance == pytest.approx([np.log(4) / 4])
    huber = logistic(SGDClassifier, loss="modified_huber")
    assert areas(pr.decision_regions(huber, SQUARE, threshold=0.8, exact=True))[1] == pytest.approx(2 * (1 - 0.6 / 4))


@pytest.mark.parametrize(
    ("model", "threshold", "message"),
    [
        (logistic(), 1.2, "between 0 and 1"),
        (logistic(LinearSVC), 0.8, "no probabilities"),
        (stripes(3), 0.8, "3 scores"),
        (with_predict(sigmoid_module(), lambda self, x: self(x.flip(1)) > 0.5), 0.8, "do not follow"),
    ],
)
def test_a_threshold_that_cannot_be_used_is_refused(model, threshold, message):
    with pytest.raises(ValueError, match=message):
        pr.decision_regions(model, SQUARE, threshold=threshold)


# A module's predict


def identity():
    return nn.Sequential(linear(np.eye(2)))


def abstains_in_a_spot(self, x):
    return torch.where(((x - 0.3).abs() < 0.03).all(1), -1, self(x).argmax(1))


def edits_in_numpy(self, x):
    labels = self(x).argmax(1).numpy()
    labels[(abs(x.numpy() - 0.3) < 0.03).all(axis=1)] = -1
    return labels


def edits_in_place(self, x):
    labels = self(x).argmax(1)
    labels.view(-1)[((x - 0.3).abs() < 0.03).all(1)] = -1
    return labels


@pytest.mark.parametrize("exact", [None, False])
@pytest.mark.parametrize("predict", [abstains_in_a_spot, edits_in_numpy, edits_in_place])
def test_a_predict_is_never_judged_by_sampling(predict, exact):
    regions = check_partition(pr.decision_regions(with_predict(identity(), predict), SQUARE, exact=exact))
    assert regions[-1].area == pytest.approx(0.0036, abs=1e-5)
    assert not regions.exact


SHIFT = torch.tensor([3.0, 0])


@pytest.mark.parametrize(
    ("predict", "exact"),
    [
        (lambda self, x: (self(x) + SHIFT).argmax(1), True),
        (lambda self, x: ((self(x) + SHIFT).argmax(-1), self(x)), True),
        (lambda self, x: torch.max((self(x) + SHIFT).softmax(1), 1)[1].detach().cpu().numpy(), True),
        (lambda self, x: (self(x) + SHIFT).max(dim=1), True),
        (lambda self, x: (self(torch.as_tensor(x, dtype=torch.float32)) + SHIFT).softmax(1).sqrt(), False),
        (lambda self, x: (self(x) + SHIFT).softmax(1), True),
        (lambda self, x: (self(x) + SHIFT).softmax(1).detach().cpu().numpy(), True),
        (lambda self, x: (self(x) + SHIFT).softmax(1)[:, 1] > 0.3, True),
        (lambda self, x: (self(x)[:, 1:] - 1).sigmoid()[:, 0] >= 0.5, True),
        (lambda self, x: (self(x) + SHIFT).max(1, keepdim=True)[1][:, 0], True),
        (lambda self, x: (self(x) + SHIFT).topk(1).indices.squeeze(1), True),
        (lambda self, x: (self(x) + SHIFT).log_softmax(1).exp().argmax(1), True),
        (lambda self, x: (self(x) + SHIFT).softmax(1)[:, 0] > 0.3, False),
        (lambda self, x: (self(x)[:, 1] - x[:, 0] > 3).long(), True),
        (lambda self, x: torch.sigmoid(self(x)[:, 1:] - x[:, :1] - 3).round().squeeze(), True),
        (lambda self, X: (self(torch.from_numpy(X).float()) + SHIFT).argmax(1).numpy(), False),
        (lambda self, x: 1 - (self(x) + SHIFT).argmin(1), False),
    ],
)
def test_a_predict_is_read_like_a_forward_pass_or_traced(predict, exact):
    module = with_predict(identity(), predict)
    regions = pr.decision_regions(module, WIDE, resolution=30)
    assert regions.exact == exact
    assert exact or "predict" in repr(regions)

    def decided(points):
        output = module.predict(
            torch.tensor(points).float() if exact or "X" not in predict.__code__.co_varnames else points
        )
        output = next(part for part in output if not part.is_floating_point()) if isinstance(output, tuple) else output
        output = torch.as_tensor(output).detach()
        return output.argmax(1) if output.dim() == 2 else output

    assert disagreement(regions, decided) < 1e-3
    assert module.training


def test_scores_come_from_behind_a_predict_only_if_it_follows_them():
    for predict in (lambda self, x: self(x).argmax(1), lambda self, X: self(torch.from_numpy(X).float()).argmax(1)):
        grid = pr.evaluate_grid(with_predict(identity(), predict), SQUARE, resolution=(4, 1), response="margin")
        assert grid.values[0].tolist() == grid.x.abs().tolist()
    with pytest.raises(ValueError, match=r"model\.forward"):
        pr.evaluate_grid(with_predict(identity(), lambda self, x: self(x * x).argmax(1)), SQUARE, response="margin")


def test_what_is_called_predict_but_decides_nothing():
    named_layer = Forward(lambda x: named_layer.predict(x.repeat(1, 2)))
    named_layer.predict = linear([[1, 0, 0, 0]], [-0.25])
    needs_more = with_predict(nn.Sequential(linear([[1, 0]], [-0.25])), lambda self, x, cut: self(x) > cut)
    for module in (named_layer, needs_more, needs_more.forward, linear([[0, 0], [1, 0]], [0, -0.25]).forward):
        assert areas(pr.decision_regions(module, SQUARE, exact=True)) == [2.5, 1.5]


# The verifier


def test_rounding_that_decides_an_area_is_not_exact():
    module = Forward(lambda x: torch.stack([x[:, 0].clamp(max=0.1), torch.full_like(x[:, 0], 0.1)], 1))
    regions = pr.decision_regions(module, WIDE)
    assert "rounding" in repr(regions)
    assert areas(regions)[0] == pytest.approx(17.4, abs=1e-3)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("clusters", [3, 60])
def test_twin_centres_are_not_exact(clusters, dtype):
    X = np.random.default_rng(0).uniform(1, 2, (600, 2)).astype(dtype)
    model = KMeans(clusters, random_state=0).fit(X)
    model.cluster_centers_[1] = np.nextafter(model.cluster_centers_[0], dtype(9))
    for function in (pr.check_shortcut, functools.partial(pr.decision_regions, exact=True)):
        with pytest.raises(pr.NotExactError, match="rounding"):
            function(model, pr.Window.around(X))
    regions = check_partition(pr.decision_regions(model, pr.Window.around(X), resolution=20))
    assert not regions.exact


def test_twin_rows_of_a_bare_layer_are_not_exact_but_those_of_a_pair_are():
    layer = linear([[1, 1], [1 + 2**-23, 1]], [40.0, 40.0])
    assert not pr.decision_regions(layer, SQUARE).exact
    assert areas(pr.decision_regions((layer.weight, layer.bias), SQUARE, exact=True)) == [2, 2]


def test_every_region_is_asked(monkeypatch):
    model = KMeans(200, n_init=1, random_state=0).fit(np.random.default_rng(0).random((900, 2)))
    smallest = np.argmin(areas(pr.decision_regions(model, ((-20, 20), (-20, 20)), exact=True)))
    predict = KMeans.predict
    monkeypatch.setattr(KMeans, "predict", lambda self, X: np.where(predict(self, X) == smallest, 0, predict(self, X)))
    with pytest.raises(pr.NotExactError, match="do not follow"):
        pr.decision_regions(model, ((-20, 20), (-20, 20)), exact=True)


@pytest.mark.parametrize("exact", [None, True, False])
@pytest.mark.parametrize("mask", [-1e9, -1e30, -torch.inf])
def test_a_masked_class_does_not_blind_the_checks(mask, exact):
    module = Forward(lambda x: torch.cat([x - x.mean(0), torch.full_like(x[:, :1], mask)], 1))
    with pytest.raises(ValueError, match="not a function of one point"):
        pr.decision_regions(module, SQUARE, exact=exact)


def test_functions_of_the_batch_are_refused():
    centring = make_pipeline(FunctionTransformer(lambda X: X - np.mean(X, axis=0)), LogisticRegression())
    for model in (lambda X: X - X.mean(axis=0), lambda X: X[:, 0] > X[:, 0].mean(), centring.fit(np.eye(2), [0, 1])):
        with pytest.raises(ValueError, match="not a function of one point"):
            pr.decision_regions(model, SQUARE)


@pytest.fixture(params=["highest", "high", "medium"])
def precision(request):
    torch.set_float32_matmul_precision(request.param)
    yield request.param
    assert torch.get_float32_matmul_precision() == request.param
    torch.set_float32_matmul_precision("highest")


def adds_in_place(scores):
    scores[:, 1] += 0.04


def adds_a_spike(scores):
    return 50 * torch.relu(0.01 - (scores - 0.7).abs()).flip(1)


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_what_the_tape_cannot_see_is_not_exact(precision):
    in_place, spike = torch.jit.script(adds_in_place), torch.jit.script(adds_a_spike)
    layer = linear([[0, 0], [1, 0]], [0, -0.25])
    regions = pr.decision_regions(Forward(lambda x, layer: (in_place(out := layer(x)), out)[1], layer), SQUARE)
    assert areas(regions) == pytest.approx([2.42, 1.58], abs=1e-4)
    for _ in range(3):  # TorchScript optimises a function after its first calls
        with pytest.raises(pr.NotExactError, match=r"outside Python|cannot be seen"):
            pr.decision_regions(Forward(lambda x, layer: layer(x) + spike(layer(x)), layer), SQUARE, exact=True)


def test_work_in_another_thread_is_not_taken_for_a_constant():
    def forward(x):
        with ThreadPoolExecutor(1) as pool:
            return x + pool.submit(lambda: 50 * torch.relu(1e-4 - (x - 0.7).abs())).result()

    with pytest.raises(pr.NotExactError, match="another thread"):
        pr.decision_regions(Forward(forward), SQUARE, exact=True)


def test_constants_from_anywhere_and_inference_mode_stay_exact():
    def forward(x):
        bias = torch.from_numpy(np.float32([0, -0.125])) + torch.FloatTensor([0, -0.125])
        return (x[:, :1] * nn.Parameter(torch.arange(2.0)) + bias + SHIFT[1]).softmax(1)

    for function in (forward, torch.inference_mode()(forward)):
        assert areas(pr.decision_regions(Forward(function), SQUARE, exact=True)) == [2.5, 1.5]
    flipped = Forward(torch.inference_mode()(lambda x: forward(x).neg_()))
    assert areas(pr.decision_regions(flipped, SQUARE)) == pytest.approx([1.5, 2.5], abs=1e-4)


def test_reduced_precision_does_not_loosen_the_check(precision):
    module = Forward(lambda x, layer: layer(x) + 0.002 * (len(x) > 1), linear([[1, 0]], [-0.25]))
    with pytest.raises(pr.NotExactError, match="do not follow"):
        pr.decision_regions(module, SQUARE, exact=True)


# Threads, and models that are left as found


def test_threads_share_a_module_in_training_mode():
    torch.manual_seed(0)
    module = nn.Sequential(nn.Linear(2, 8), trained_norm(nn.BatchNorm1d, 8), nn.Tanh(), nn.Dropout(), nn.Linear(8, 3))
    before, start = {name: value.clone() for name, value in module.state_dict().items()}, threading.Barrier(4)
    models = [module, nn.Sequential(module), module.forward, lambda x: module(x)]

    def trace(model, resolution):
        start.wait()
        return [pr.decision_regions(model, ((-9, 9), (-9, 9)), resolution=resolution) for _ in range(3)]

    with ThreadPoolExecutor(4) as pool:
        results = [regions for each in pool.map(trace, models, [8, 20, 30, 50]) for regions in each]
    assert max(disagreement(regions, predictor(module)) for regions in results) < 0.01
    assert all(layer.training for layer in module.modules())
    torch.testing.assert_close(dict(module.state_dict()), before, rtol=0, atol=0)


def test_an_interrupt_leaves_the_module_as_found():
    def interrupted(x, norm):
        if len(x) > 1000:
            raise KeyboardInterrupt
        return norm(x).tanh()

    module = Forward(interrupted, nn.BatchNorm1d(2))
    with pytest.raises(KeyboardInterrupt):
        pr.decision_regions(module, SQUARE)
    assert module.layers[0].training
    assert torch.is_grad_enabled()


# Models that are easy to refuse or to crash on


@pytest.mark.parametrize("features", [2, 4])
@pytest.mark.parametrize("logarithm", [np.log1p, np.log])
def test_the_default_window_stays_where_the_model_is_defined(logarithm, features):
    X = np.random.default_rng(0).lognormal(3, 2, (200, features)).clip(1, 1000)
    y = X[:, 0] > X[:, 1]
    ax = pr.plot_regions(make_pipeline(FunctionTransformer(logarithm), LogisticRegression()).fit(X, y), X, y)
    assert (ax.get_xlim(), legend_texts(ax)) == (pytest.approx((1, 1049.95)), ["False", "True"])


def test_frozen_and_sparse_estimators():
    X, y = blobs(2, 2)
    for inner in (LogisticRegression(), make_pipeline(StandardScaler(), LogisticRegression())):
        model = FixedThresholdClassifier(FrozenEstimator(inner.fit(X, y)), threshold=0.9)
        assert disagreement(pr.decision_regions(model, pr.Window.around(X), exact=True), model.predict) == 0
    model = AffinityPropagation(damping=0.9, random_state=0).fit(scipy.sparse.csr_array(X))
    assert disagreement(pr.decision_regions(model, pr.Window.around(X), exact=True), model.predict) == 0


def head():
    return nn.Sequential(linear([[0, 0], [1, 0]], [0, -0.25])).eval()


def sparse_buffer():
    module = Forward(lambda x: torch.sparse.mm(module.weight, x.T).T + torch.tensor([0, -0.25]))
    module.register_buffer("weight", torch.tensor([[0.0, 0], [1, 0]]).to_sparse())
    return module


def exported():
    return torch.export.export(head(), (torch.zeros(4, 2),), dynamic_shapes=({0: torch.export.Dim.DYNAMIC},))


def masked_and_clamped(x, layer):
    return layer(x).masked_fill(torch.tensor([False, False, True]), -torch.inf).clamp(min=-9)


def into_out(x, layer):
    return torch.add(layer(x), 0.0, out=torch.empty(len(x), 2))


AWKWARD = {
    "masked and clamped": lambda: Forward(masked_and_clamped, linear([[0, 0], [1, 0], [9, 9]], [0, -0.25, 0])),
    "frozen": lambda: torch.jit.freeze(torch.jit.script(head())),
    "frozen in float64": lambda: torch.jit.freeze(torch.jit.script(head().double())),
    "traced": lambda: torch.jit.trace(head(), torch.zeros(3, 2)),
    "exported": exported,
    "exported module": lambda: exported().module(),
    "compiled": lambda: torch.compile(head()),
    "sparse buffer": sparse_buffer,
    "out": lambda: Forward(into_out, head()),
    "plain float64 tensor": lambda: Forward(lambda x: x @ torch.tensor([1.0, 0]).double() - 0.25),
}


@pytest.mark.filterwarnings("ignore:.*torch.jit", "ignore::FutureWarning", "ignore::DeprecationWarning")
@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_modules(name):
    assert areas(pr.decision_regions(AWKWARD[name](), SQUARE, resolution=20))[:2] == pytest.approx([2.5, 1.5], abs=1e-4)


def test_a_module_exported_for_one_size_of_batch_says_so():
    with pytest.raises(ValueError, match=r"exactly 4 inputs.*dynamic_shapes"):
        pr.decision_regions(torch.export.export(head(), (torch.zeros(4, 2),)).module(), SQUARE)


def test_a_functions_own_exception_comes_with_what_was_tried():
    with pytest.raises(KeyError, match="tensor") as caught:
        pr.decision_regions(lambda frame: frame["typo"], pr.Window.around(pd.DataFrame({"u": [0, 1], "v": [0, 1]})))
    assert caught.value.args == ("typo",)


def test_types_decide_and_names_do_not():
    impostor = type("LogisticRegression", (BaseEstimator,), {"predict": Duck.predict, "coef_": 0, "intercept_": 0})
    assert not pr.decision_regions(impostor(), SQUARE).exact
    harmless = type("KMeansLike", (LogisticRegression,), {"score": lambda *_: 0, "describe": lambda _: ""})
    assert pr.decision_regions(logistic(harmless), SQUARE).exact


@pytest.mark.parametrize(
    "pack", [lambda **parts: parts, namedtuple("Result", "label logits"), lambda **parts: [*parts.values()]]
)
def test_labels_beside_logits_are_the_decision(pack):
    module = with_predict(identity(), lambda self, x: pack(label=(self(x) + SHIFT).argmax(1), logits=self(x)))
    assert areas(pr.decision_regions(module, WIDE, exact=True)) == [31.5, 4.5]


def test_a_thin_plateau_is_no_rounding():
    inclusive = with_predict(Forward(lambda x: x[:, :1].relu()), lambda self, x: self(x) >= 0)
    assert pr.decision_regions(inclusive, ((-0.004, 1), (0, 1))).winners == (True,)
    level = Forward(lambda x: torch.stack([x[:, 0].clamp(max=0.1), torch.full_like(x[:, 0], 0.1)], 1))
    assert not pr.decision_regions(level, ((-0.9, 0.104), (0, 1))).exact


def coded_table(codes):
    X, y = blobs(2, 2)
    X = pd.DataFrame(X, columns=["x1", "x2"]).assign(code=codes.take(np.arange(400) % 2).reset_index(drop=True))
    return X, (y == "q") ^ (np.arange(400) % 8 == 0)


@pytest.mark.parametrize(
    "codes",
    [
        pd.Series([1, 2]),
        pd.Series([0.1, 0.2], dtype="f4"),
        pd.Series([2**60 + 2, 2**60]),
        pd.Series([1, 2], dtype=object),
    ],
    ids=["int", "float32", "huge", "object"],
)
def test_held_values_keep_their_type_where_the_encoder_cannot_be_seen(codes):
    X, y = coded_table(codes)
    encode = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["code"]), remainder=StandardScaler())
    model = make_pipeline(encode, LogisticRegression()).fit(X, y)
    for at in [{"code": codes[0]}, {"code": codes.tolist()[0]}] + [None] * int(codes[0] == 1):
        regions = pr.decision_regions(lambda rows: model.predict(rows), pr.Window.around(X, at=at), resolution=30)
        held = X.code[np.zeros(3000, int)].reset_index(drop=True)
        assert disagreement(regions, lambda rows, held=held: model.predict(rows.assign(code=held))) < 1e-3


def test_names_and_categories_inside_wrappers():
    X, y = coded_table(pd.Series([1, 2]))
    boosted = CatBoostClassifier(10, verbose=False, allow_writing_files=False)
    for model in (CalibratedClassifierCV(boosted, cv=2), OneVsRestClassifier(boosted)):
        model.fit(X, y)
        regions = pr.decision_regions(model, pr.Window.around(X[["code", "x2", "x1"]], ("x1", "x2")), resolution=30)
        assert disagreement(regions, lambda rows, model=model: model.predict(rows[list(X)])) < 0.01
    coded = make_pipeline(boosted.set_params(cat_features=["code"])).fit(X, y)
    formula = smf.logit("y ~ x1 + x2 + C(code)", X.assign(y=y * 1)).fit(disp=False)
    for model in (coded, formula):
        assert "Principal plane" in pr.plot_regions(model, X, resolution=10).texts[0].get_text()
    encode = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["code"]), remainder="passthrough")
    model = CalibratedClassifierCV(make_pipeline(encode, LogisticRegression()), cv=2).fit(X, y)
    with pytest.raises(ValueError, match="takes it for a category"):
        pr.decision_regions(model, pr.Window.pca(X))
    nearest = pr.nearest_boundary(model.estimator.fit(X, y), X)
    assert nearest.point["code"].equals(X["code"])
    assert nearest.exact.all()
    assert (model.estimator.predict(nearest.point) != model.estimator.predict(X)).all()


def test_statsmodels_columns_that_look_made_up_go_by_name():
    X, y = coded_table(pd.Series([1, 2]))
    results = sm.Logit(y, sm.add_constant(X[["x1", "x2"]])).fit(disp=False)
    regions = pr.decision_regions(results, pr.Window.around(X[["x2", "x1"]]), resolution=20)
    assert disagreement(regions, lambda rows: results.predict(sm.add_constant(rows[["x1", "x2"]])) > 0.5) < 1e-3


def test_a_module_is_found_behind_decorators_and_in_containers():
    module = nn.Sequential(nn.BatchNorm1d(2), linear([[1, 0]], [-0.25]))
    holder = {"net": module}
    decorated = torch.no_grad()(lambda X: module(torch.as_tensor(X).float()))
    for model in (decorated, functools.partial(module), functools.partial(module.forward), lambda x: holder["net"](x)):
        assert areas(pr.decision_regions(model, SQUARE, resolution=10)) == pytest.approx([2.5, 1.5], abs=1e-3)
    assert module.training
    assert module[0].num_batches_tracked == 0


def test_labels_in_a_series_go_by_its_keys():
    assert pr.decision_regions(stripes(2), UNIT, labels=pd.Series({1: "b", 0: "a"})).classes == ("a", "b")
