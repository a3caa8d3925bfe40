import gc
import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
import shapely
import torch

import polyregions as pr

from .heads import FAMILIES, SQUARE, UNIT, from_sites, lattice, stripes
from .partition import areas, check_partition, random_points

THREE = [[-1, 0], [0, 0], [1, 0]], [0, -1, 0]


def test_is_a_counter_like_mapping():
    regions = pr.decision_regions(THREE, SQUARE, labels=np.array(["left", "none", "right"]))
    assert regions.classes == ("left", "none", "right")
    assert list(regions) == list(regions.winners) == ["left", "right"]
    assert "none" not in regions
    assert "other" not in regions
    assert regions["none"].is_empty
    assert regions.get("none") is None
    assert regions.exact
    with pytest.raises(KeyError, match="other"):
        regions["other"]
    regions.polygons[0] = None
    assert regions["left"].area == regions.polygons[0].area == 2


def test_default_labels_look_up_by_value():
    regions = pr.decision_regions(THREE, SQUARE)
    assert regions[np.int8(2)] == regions[torch.tensor(2)] == regions[2.0] == regions[2]
    assert -1 not in regions
    with pytest.raises(KeyError):
        regions[3]


def test_boundaries_look_up_in_either_order():
    boundaries = pr.decision_regions(THREE, SQUARE).boundaries
    assert list(boundaries) == [(0, 2)]
    assert boundaries[2, 0].length == 2
    assert (2, 0) in boundaries
    assert (0, 1) not in boundaries
    assert boundaries[0, 1].is_empty
    with pytest.raises(KeyError):
        boundaries[0, 7]


def test_shapely_functions_take_the_polygons():
    polygons = pr.decision_regions(THREE, SQUARE).polygons
    assert len(shapely.get_parts(polygons)) == len(shapely.STRtree(polygons).query(polygons)[0]) // 2 == 2
    assert shapely.coverage_union_all(polygons).area == 4


@pytest.mark.parametrize("family", ["normal", "integers", "lattice", "ring"])
def test_label_at_equals_the_largest_score(family):
    weight, bias = FAMILIES[family](np.random.default_rng(3), 60)
    regions = check_partition(pr.decision_regions((weight, bias), SQUARE))
    points = random_points(regions.window)
    scores = points @ weight.T + bias  # rounded, and some sites are only an ulp apart
    assert scores[np.arange(len(points)), regions.label_at(points)] == pytest.approx(scores.max(axis=1), abs=1e-14)


def test_label_at_gives_ties_to_the_first_class_on_edges_corners_and_the_frame():
    weight, bias = from_sites(np.random.default_rng(0).permutation(lattice(5)))
    points = lattice(17) / 4
    labels = pr.decision_regions((weight, bias), ((0, 4), (0, 4))).label_at(points)
    assert (labels == (points @ weight.T + bias).argmax(axis=1)).all()


def test_label_at_keeps_mixed_labels_and_refuses_points_outside():
    regions = pr.decision_regions(stripes(3), ((0, 3), (0, 1)), labels=[1, "a", (2, 3)])
    assert regions.label_at([[0.5, 0], [1.5, 0], [3, 1]]).tolist() == [1, "a", (2, 3)]
    with pytest.raises(ValueError, match="1 are outside"):
        regions.label_at([[0.5, 0], [4, 0]])


def test_geojson_and_pickle_keep_every_bit():
    regions = pr.decision_regions(FAMILIES["normal"](np.random.default_rng(0), 9), SQUARE, labels=np.arange(9) * 10)
    features = json.loads(json.dumps(regions.__geo_interface__))["features"]
    assert {item["properties"]["label"]: shapely.geometry.shape(item["geometry"]) for item in features} == dict(regions)
    assert gc.isenabled()
    assert dict(check_partition(pickle.loads(pickle.dumps(regions)))) == dict(regions)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
def test_result_stays_true_while_training_goes_on(dtype):
    model = torch.nn.Linear(2, 2, dtype=dtype)
    model.load_state_dict({"weight": torch.tensor([[0.0, 0], [1, 0]]), "bias": torch.tensor([0, -0.25])})
    regions, lines = pr.decision_regions(model, SQUARE), pr.pairwise_lines((model.weight, model.bias))
    torch.nn.init.zeros_(model.weight)
    assert areas(regions) == [2.5, 1.5]
    assert lines[0, 1] == pr.Line(1, 0, -0.25)


@pytest.mark.parametrize(
    ("model", "window", "options", "message"),
    [
        (([[0, np.nan], [1, 1]], [0, 0]), UNIT, {}, "weight must be finite"),
        (([[0, np.inf], [1, 1]], [0, 0]), UNIT, {}, "weight must be finite"),
        (([[0, 0], [1, 1]], [0, np.nan]), UNIT, {}, "bias must be finite"),
        (([[0, 0], [1, 1]], [0, np.inf]), UNIT, {}, "bias must be finite"),
        (([[0, 0], [1, 1]], [-np.inf] * 2), UNIT, {}, "no class can win"),
        (([[0, 0], [1, 1]], [0, 0, 0]), UNIT, {}, r"bias must have shape \(2,\)"),
        (([[0, 0], [1]], [0, 0]), UNIT, {}, "rectangular"),
        (([[1j, 0]], [0]), UNIT, {}, "real numbers"),
        ((np.zeros((0, 2)), []), UNIT, {}, "no classes"),
        ((np.ones((3, 4)), np.ones(3)), UNIT, {}, "4 features.*Window.around"),
        ((np.broadcast_to(np.float32(1), (10**9, 2)), None), UNIT, {}, "At most 10,000,000 classes"),
        (THREE, UNIT, {"labels": ["a", "b", "a"]}, "'a' is repeated"),
        (THREE, UNIT, {"labels": ["a", "b"]}, "3 classes, but 2 labels"),
        (THREE, ((1, 0), (0, 1)), {}, "reversed"),
        (THREE, ((0, 1), (1, 1)), {}, "empty"),
        (THREE, ((0, np.inf), (0, 1)), {}, "finite"),
        (THREE, ((0, np.nan), (0, 1)), {}, "finite"),
        (THREE, ((1, 1 + 1e-15), (0, 1)), {}, "too narrow"),
        (THREE, (0, 1, 0, 1), {}, "two pairs"),
        (THREE, (0, 1), {}, "pair"),
    ],
)
def test_bad_input(model, window, options, message):
    with pytest.raises(ValueError, match=message):
        pr.decision_regions(model, window, **options)


def test_a_small_job_loads_no_heavy_library():
    program = """
import sys, numpy, polyregions
for classes in 10, 50_257:
    rows = numpy.random.default_rng(0).normal(size=(classes, 3))
    polyregions.decision_regions((rows[:, :2], rows[:, 2]), ((-9, 9), (-9, 9))).polygons
print({"torch", "matplotlib", "numba", "sklearn", "pandas", "scipy", "tqdm"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


@pytest.mark.parametrize("seed", range(20))
def test_label_at_gives_exact_ties_on_rounded_edges_to_the_first_class(seed):
    rows = np.random.default_rng(seed).integers(-7, 8, (2, 3))
    regions, points = pr.decision_regions((rows[:, :2], rows[:, 2]), ((0, 4), (0, 4))), lattice(15) / 4 + 0.25
    assert (regions.label_at(points) == (points @ rows[:, :2].T + rows[:, 2]).argmax(axis=1)).all()


@pytest.mark.parametrize("labels", [[2**63 + 1, 2**63 + 2, 1], np.arange(3).astype("datetime64[ns]"), ["a", "a\0", ""]])
def test_labels_come_back_as_they_went_in(labels):
    regions = pr.decision_regions(stripes(3), ((0, 3), (0, 1)), labels=labels)
    assert list(regions) == list(labels)
    assert regions[labels[1]].area == 1
