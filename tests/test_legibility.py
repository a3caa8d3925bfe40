"""Whether a picture can be read: judged on its pixels and its texts."""

import pickle

import matplotlib.pyplot as plt
import numpy as np
import pytest
import shapely
import torch
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from scipy.spatial.distance import pdist
from scipy.special import softmax
from sklearn.datasets import load_wine, make_blobs
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsOneClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

import polyregions as pr

from .heads import SQUARE, UNIT, from_sites, stripes
from .pictures import draw_stripes, drawn_points, new_axes, pixel, render

COMPASS = [[1, 0], [-1, 0], [0, 1], [0, -1]], [0, 0, 0.4, 0.2]


def cielab(rgb):
    linear = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    xyz = linear @ np.transpose([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
    x, y, z = np.cbrt(xyz / [0.9505, 1, 1.089]).T
    return np.c_[116 * y - 16, 500 * (x - y), 200 * (y - z)]


def texts(ax):
    return [text.get_text() for text in ax.texts]


@pytest.mark.parametrize(("count", "least"), [(10, 20), (20, 14)])
def test_fills_differ_as_drawn(count, least):
    ax = draw_stripes(count, legend=False)
    columns, rows = ax.transData.transform(np.c_[np.arange(count) + 0.5, np.full(count, 0.7)]).astype(int).T
    assert pdist(cielab(np.vstack([render(ax)[rows, columns] / 255, np.ones(3)]))).min() > least


@pytest.mark.parametrize("marker", [None, "o"])
@pytest.mark.parametrize(("count", "each"), [(2, 150), (2, 5000), (3, 2000), (5, 1000)])
def test_no_class_of_points_hides_the_others(count, each, marker):
    X, y = np.random.default_rng(0).normal(0, 0.06, (count * each, 2)), np.arange(count).repeat(each)
    colors = ["#FF0000", "#00FF00", "#0000FF", "#FFFF00", "#00FFFF"][:count]
    options = {"fill": False, "boundaries": False, "legend": False, "points": {"lw": 0, "marker": marker, "s": 40}}
    ax = pr.plot_regions(stripes(count), X, y, window=SQUARE, ax=new_axes(), colors=colors, **options)
    seen = np.array([(render(ax) == 255 * np.array(to_rgb(colour))).all(axis=2).sum() for colour in colors])
    assert seen.max() < 1.8 * seen.min()
    assert sorted(drawn_points(ax)) == sorted(X.tolist())


@pytest.mark.parametrize("route", ["regions", "grid"])
def test_every_large_piece_is_named(route):
    ring, blank = "a ring with a name that is far too long for one line", "\n"

    def model(X):
        radius = np.hypot(*X.T)
        is_island = np.hypot(abs(X[:, 0]) - 0.8, X[:, 1] - 0.8) < 0.17
        return np.select([radius < 0.3, radius < 0.75, is_island], [0, 1, 2], 3)

    labels, style = list(range(25)), {"ax": new_axes(), "names": {0: blank, 1: ring}, "legend": {"loc": "lower left"}}
    style["legend"] |= {"bbox_to_anchor": (1, 0)}
    result = (pr.evaluate_grid if route == "grid" else pr.decision_regions)(model, SQUARE, labels=labels)
    ax = result.plot(**style)
    named = sorted(zip(model(np.array([text.get_position() for text in ax.texts])), texts(ax)))
    assert [(index, " ".join(name.split())) for index, name in named] == list(
        zip([0, 1, 2, 2, 3], [repr(blank), ring, "2", "2", "3"])
    )


def test_names_run_along_thin_regions_and_keep_clear_of_the_legend():
    ax = pr.plot_regions(stripes(25), window=((0, 25), (0, 1)), names=[f"stripe {k}" for k in range(25)], ax=new_axes())
    assert sorted((int(text.get_position()[0]), text.get_text(), text.get_rotation()) for text in ax.texts) == [
        (k, f"stripe {k}", 90) for k in range(25)
    ]
    ax = pr.plot_regions(stripes(25), window=((0, 8), (0, 1)), legend={"loc": "center"}, ax=new_axes())
    assert len(ax.texts) == 8
    assert not any(text.get_window_extent().overlaps(ax.get_legend().get_window_extent()) for text in ax.texts)


@pytest.mark.parametrize("units", [3, 12])
def test_cells_show_no_numbers(units):
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Linear(2, units), torch.nn.ReLU(), torch.nn.Linear(units, 2))
    ax = pickle.loads(pickle.dumps(pr.linear_cells(network, ((-5, 5), (-5, 5))))).plot(ax=new_axes())
    assert (texts(ax), ax.get_legend()) == ([], None)


@pytest.mark.parametrize("layout", [None, "constrained", "tight"])
def test_the_caption_covers_neither_data_nor_title(layout):
    X, y = load_wine(return_X_y=True, as_frame=True)
    model, figure = make_pipeline(StandardScaler(), LogisticRegression()).fit(X, y), Figure(layout=layout)
    ax = pr.plot_regions(model, X, y, features=("alcohol", "proline"), ax=figure.add_subplot())
    ax.set_title("Wine")
    render(ax)
    caption, title = ax.texts[0].get_window_extent(), ax.title.get_window_extent()
    assert ax.bbox.y1 < caption.y0 < caption.y1 < title.y0 < title.y1 <= figure.bbox.y1
    assert figure.axes == [ax]
    pr.plot_regions(([[1, 0]], [0]), window=SQUARE, ax=ax)
    assert (texts(ax), ax.child_axes) == ([], [])


def test_the_caption_leads_with_what_the_user_holds_and_can_be_left_out():
    X, model = np.zeros((2, 25)), (np.eye(2, 25), None)
    ax = pr.plot_regions(model, X, features=(3, 4), at={20: 7}, ax=new_axes())
    assert texts(ax) == ["Held fixed: x20 = 7, x0 = 0, x1 = 0, x2 = 0 and 19 more"]
    assert texts(pr.plot_regions(model, X, ax=ax, caption=False)) == []
    assert texts(pr.decision_regions(model, pr.Window.around(X)).plot(ax=ax, caption=False)) == []


def test_boundaries_show_on_a_dark_background():
    with plt.style.context("dark_background"):
        ax = pr.plot_regions(([[1, 0]], [0]), window=SQUARE, boundaries={"lw": 4}, ax=new_axes())
        assert pixel(ax, 0, 0).min() > pixel(ax, 0.5, 0).max() + 100


def test_one_against_one_fades_at_every_boundary():
    X, y = make_blobs(120, centers=4, random_state=0)
    model = OneVsOneClassifier(LinearSVC()).fit(X, y)
    margins = pr.plot_regions(model, X, confidence=True, ax=new_axes()).images[0].get_array()
    is_boundary = pr.evaluate_grid(model, pr.Window.around(X), resolution=300, response="boundary").values.numpy()
    assert margins[is_boundary].max() < 0.05 * margins.max()


def test_our_legend_looks_like_matplotlibs_and_follows_changes():
    ax = draw_stripes(12)
    render(ax)
    ax.get_legend().get_texts()[0].set_text("a much longer name")
    ours = render(pickle.loads(pickle.dumps(ax.figure)).axes[0])
    ax.get_legend().__class__ = Legend
    assert (ours == render(ax)).all()


def test_confidence_among_thousands_of_classes_is_not_blank():
    weight = np.random.default_rng(0).normal(0, 0.5, (5000, 2))
    ax = pr.plot_regions((weight, None), window=SQUARE, confidence=True, boundaries=False, legend=False, ax=new_axes())
    image, bar = ax.images[0], ax.figure.axes[1]
    corner = softmax(weight @ [-299 / 300, -299 / 300]).max()
    assert image.get_array()[0, 0] == pytest.approx(corner)
    assert bar.get_ylabel() == "confidence"
    assert bar.get_ylim()[0] < corner <= bar.get_ylim()[1] < 0.01
    assert (255 - render(ax)[70:400, 100:440].min(axis=2)).mean() > 40
    grid = pr.evaluate_grid((weight, None), SQUARE, resolution=50, response="confidence").plot(ax=new_axes())
    assert np.ptp(grid.images[0].norm(grid.images[0].get_array())) == pytest.approx(1)


def test_frames_of_an_animation_share_one_colour_bar():
    ax = new_axes()
    for options in ({"confidence": True}, {"confidence": True}, {"probability": 1}):
        ax.clear()
        pr.plot_regions(([[8, 0]], [0]), window=SQUARE, ax=ax, **options)
    fresh = pr.plot_regions(([[8, 0]], [0]), window=SQUARE, ax=new_axes(), probability=1)
    assert (render(ax) == render(fresh)).all()


@pytest.mark.parametrize(("kind", "count"), [(SVC, 2), (SVC, 4), (LinearSVC, 4)])
def test_a_model_without_probabilities_shows_its_margin(kind, count):
    X, y = make_blobs(120, centers=count, random_state=0)
    model = make_pipeline(StandardScaler(), kind()).fit(X, y)
    ax = pr.plot_regions(model, X, y, confidence=True, ax=new_axes())
    assert ax.figure.axes[1].get_ylabel() == "margin"
    (left, right), (bottom, top), shares = ax.get_xlim(), ax.get_ylim(), (np.arange(300) + 0.5) / 300
    points = np.c_[left + shares * (right - left), bottom + shares * (top - bottom)]
    if kind is LinearSVC:
        expected = np.ptp(np.sort(model.decision_function(points))[:, -2:], axis=1)
    else:
        assert model[-1].decision_function_shape == "ovr"
        duels = np.full((300, count, count), np.inf)
        first, second = np.triu_indices(count, 1)
        duels[:, first, second] = (
            model.set_params(svc__decision_function_shape="ovo").decision_function(points).reshape(300, -1)
        )
        duels[:, second, first] = -duels[:, first, second]
        expected = duels.min(axis=2).max(axis=1).clip(min=0)
    np.testing.assert_allclose(np.diagonal(ax.images[0].get_array()), expected, atol=1e-9)


def test_the_three_inputs_of_a_plane_are_told_apart_on_one_scale():
    model, inputs = (np.eye(3), None), np.array([[1, 1, 1], [1, 1, 4], [5, 1, 2]])
    window = pr.Window.through(*inputs)
    for ax in (
        pr.plot_regions(model, window=window, ax=new_axes()),
        pr.evaluate_grid(model, window).plot(ax=new_axes()),
    ):
        np.testing.assert_allclose([text.xy for text in ax.texts], [[0, 0], [3, 0], [1, 4]], atol=1e-12)
        assert texts(ax) == ["a", "b", "c"]
        assert len({line.get_marker() for line in ax.lines}) == 3
        render(ax)
        assert pdist(ax.transData.transform([[1, 0], [0, 0], [0, 1]]))[[0, 2]] == pytest.approx(ax.bbox.width / 4.5)
    flat = pr.plot_regions(model, window=pr.Window.through([0, 0, 0], [1000, 0, 0], [0, 1, 0]), ax=new_axes())
    assert (flat.get_aspect(), texts(flat)[0]) == ("auto", "The axes differ in scale.")
    ax.clear()
    assert pr.plot_regions(([[1, 0]], [0]), window=((0, 1), (0, 1000)), ax=ax).get_aspect() == "auto"


def test_the_shortcuts_lines_carry_their_pairs():
    ax = pr.check_shortcut(COMPASS, SQUARE, labels=list("ewns")).plot(ax=new_axes())
    assert sorted(texts(ax)) == ["e | n", "e | w", "n | s", "s | e", "w | n", "w | s"]
    for text in ax.texts:
        scores = dict(zip("ewns", np.dot(COMPASS[0], text.get_position()) + COMPASS[1]))
        assert scores[text.get_text()[0]] == pytest.approx(scores[text.get_text()[-1]])


def test_signed_scores_get_a_line_at_zero():
    ax = pr.evaluate_grid(([[1, 2]], [-0.5]), SQUARE, response="scores").plot(label=1, ax=new_axes())
    (path,) = ax.collections[0].get_paths()
    np.testing.assert_allclose(path.vertices @ [1, 2], 0.5, atol=1e-12)
    assert shapely.LineString(path.vertices).length == pytest.approx(5**0.5, rel=0.01)
    assert ax.images[0].norm(0) == 0.5


DRAWINGS = [
    lambda ax: pr.plot_regions(COMPASS, window=SQUARE, ax=ax, legend=False),
    lambda ax: pr.plot_regions(COMPASS, window=SQUARE, ax=ax, legend=False, confidence=True),
    lambda ax: pr.evaluate_grid(COMPASS, SQUARE).plot(ax=ax, legend=False),
    lambda ax: pr.evaluate_grid(COMPASS, SQUARE, response="scores").plot(ax=ax, label=0),
    lambda ax: pr.check_shortcut(COMPASS, SQUARE).plot(ax=ax, legend=False),
]


@pytest.mark.parametrize("draw", DRAWINGS)
def test_an_inverted_axis_stays_inverted(draw):
    ax = new_axes()
    ax.invert_xaxis()
    ax.invert_yaxis()
    assert (draw(ax).get_xlim(), ax.get_ylim()) == ((1, -1), (1, -1))
    assert abs(pixel(ax, 0.9, 0.2).astype(int) - pixel(draw(new_axes()), 0.9, 0.2)).max() <= 2


def test_names_follow_an_inverted_axis():
    sites, ax = np.random.default_rng(0).random((30, 2)), new_axes()
    ax.invert_yaxis()
    pr.plot_regions(from_sites(sites), window=UNIT, ax=ax)
    places = np.array([text.get_position() for text in ax.texts])
    assert len(places) > 25
    assert list(map(int, texts(ax))) == np.linalg.norm(places[:, None] - sites, axis=2).argmin(axis=1).tolist()


@pytest.mark.parametrize("draw", DRAWINGS)
def test_axes_that_are_not_flat_get_a_message(draw):
    for projection in ("polar", "mollweide"):
        with pytest.raises(ValueError, match=f"ordinary Axes, but got a {projection}"):
            draw(Figure().add_subplot(projection=projection))
    plt.subplot(projection="polar")
    with pytest.raises(ValueError, match="ordinary Axes"):
        draw(None)
    with pytest.raises(TypeError, match="one matplotlib Axes"):
        draw(Figure().subplots(2))


@pytest.mark.parametrize(
    ("line", "spec", "expected"),
    [
        (pr.Line(0.5, 0.000042, -3), ".2f", "0.50*x + 4.2e-05*y - 3.00 = 0"),
        (pr.Line(0.0149, -2, 1), ".2f", "0.015*x - 2.00*y + 1.00 = 0"),
        (pr.Line(0.0012, 0.0034, -0.0056), ".1f", "0.0012*x + 0.0034*y - 0.0056 = 0"),
        (pr.Line(0.84, 0.05, 1e-17), ".2f", "0.84*x + 0.05*y + 0.00 = 0"),
        (pr.Line(0.31, 2000, 1), ",.0f", "0.31*x + 2,000*y + 1 = 0"),
    ],
)
def test_fixed_decimals_keep_a_small_coefficient(line, spec, expected):
    assert format(line, spec) == expected


def test_inequalities_keep_a_small_coefficient():
    assert "0.50*x0 + 4.2e-05*x1 <= 3.00" in f"{pr.polyhedra(([[0.5, 0.000042]], [-3]))[0]:.2f}"
