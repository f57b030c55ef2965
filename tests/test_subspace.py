"""The six subspace methods, against their definitions and against scikit-learn."""

import numpy as np
import pytest
from boostcascade import load_image
from boostcascade.recognition import ICA1, ICA2, LFA, LNMF, LSICA, PCA, NearestFace
from boostcascade.recognition.pictures import draw_bases
from sklearn import decomposition
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

METHODS = [PCA, ICA1, ICA2, LFA, LNMF, LSICA]
# Six blobs that do not overlap, along 240 pixels.
BLOBS = np.exp(-0.5 * ((np.arange(240) - np.arange(20, 240, 40)[:, None]) / 3) ** 2)


@pytest.fixture
def random():
    return np.random.default_rng(0)


def worst_match(truths, found):
    """The cosine between each true row and the found row most like it, at its lowest."""
    truths, found = (rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in (truths, found))
    return np.abs(truths @ found.T).max(axis=1).min()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(
    [
        PCA(),
        LFA(),
        *(method(max_iter=20) for method in (ICA1, ICA2, LNMF, LSICA)),
        NearestFace(),
        NearestFace("l2", drop=0.2),
    ]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("shape", [(12, 50), (50, 12)])
def test_pca_is_scikit_learns(shape, random):
    images = random.normal(size=shape)
    theirs = decomposition.PCA(8, svd_solver="full").fit(images)
    np.testing.assert_allclose(PCA(8).fit_transform(images), theirs.transform(images), atol=1e-9)


@pytest.mark.parametrize(("method", "truths"), [(ICA1, BLOBS), (LSICA, BLOBS**2.2)])
def test_architecture_one_unmixes_local_parts(method, truths, random):
    images = random.normal(size=(40, 6)) @ BLOBS
    assert worst_match(truths, method(6).fit(images).bases_) > 0.999
    assert worst_match(truths, PCA(6).fit(images).bases_) < 0.9


def test_ls_ica_ends_at_a_fixed_point_of_the_papers_update(random):
    images = random.normal(size=(40, 6)) @ BLOBS + 0.1 * random.normal(size=(40, 240))
    bases = LSICA(6, tol=1e-9).fit(images).bases_
    white = decomposition.PCA(6).fit(images).components_
    unweighted = np.sign(bases) * np.abs(bases) ** (1 / 2.2)
    unweighted /= np.linalg.norm(unweighted, axis=1, keepdims=True)
    step = (np.abs(unweighted) ** 1.2 * bases**3) @ white.T
    values, vectors = np.linalg.eigh(step @ step.T)
    np.testing.assert_allclose(vectors / np.sqrt(values) @ vectors.T @ step @ white, unweighted, atol=1e-4)


def test_architecture_two_unmixes_coefficients_as_fastica_does(random):
    sources, mixing = random.laplace(size=(3000, 4)), random.normal(size=(4, 30))
    images = sources @ mixing
    ours = ICA2(4, tol=1e-8).fit(images)
    theirs = decomposition.FastICA(4, fun="cube", tol=1e-8, random_state=0).fit_transform(images)
    assert worst_match(theirs.T, ours.transform(images).T) > 0.9999
    assert worst_match(mixing, ours.bases_) > 0.98


def test_lfa_adds_the_pixel_that_is_reconstructed_worst(random):
    images = random.normal(size=(20, 40))
    pca = decomposition.PCA(6).fit(images)
    kernels = pca.components_.T / (pca.singular_values_ / np.sqrt(20)) @ pca.components_
    outputs = (images - pca.mean_) @ kernels
    chosen, errors = [], outputs
    for _ in range(6):
        chosen.append(np.square(errors).sum(axis=0).argmax())
        errors = outputs - outputs[:, chosen] @ np.linalg.lstsq(outputs[:, chosen], outputs, rcond=None)[0]
    np.testing.assert_allclose(LFA(6).fit(images).bases_, kernels[chosen], atol=1e-9)


def test_lnmf_finds_parts_that_sum_to_one(random):
    images = random.exponential(size=(60, 6)) ** 2 @ BLOBS
    lnmf = LNMF(6).fit(images)
    assert lnmf.bases_.min() >= 0
    np.testing.assert_allclose(lnmf.bases_.sum(axis=1), 1, atol=1e-5)
    assert worst_match(BLOBS, lnmf.bases_) > 0.99
    np.testing.assert_allclose(lnmf.transform(images) @ lnmf.bases_ + lnmf.mean_, images, atol=0.05)


def test_bases_are_ranked_by_separability():
    # The first pixel varies most, but within people; the second tells them apart.
    images = np.array([[-9, -1.5], [9, -1.5], [-9, -0.5], [9, -0.5]])
    images, people = np.vstack([images, -images]), list("aaaabbbb")
    ranked = PCA(2).fit(images, people)
    np.testing.assert_allclose(ranked.bases_, [[0, 1], [1, 0]], atol=1e-12)
    np.testing.assert_allclose(ranked.separability_, [2 / (8 * 0.25), 0], atol=1e-12)
    assert PCA(2, n_keep=1).fit_transform(images, people)[:, 0].tolist() == images[:, 1].tolist()
    one_image_each = PCA(2).fit(images, range(8))
    assert one_image_each.separability_ is None
    np.testing.assert_allclose(one_image_each.bases_, np.eye(2), atol=1e-12)


@pytest.mark.parametrize("distance", ["l1", "l2", "cosine"])
def test_matching_is_the_nearest_neighbour(distance, random):
    gallery, probes = random.normal(size=(2, 50, 8))
    people = np.arange(50) // 2
    theirs = KNeighborsClassifier(1, metric=distance).fit(gallery, people).predict(probes)
    assert NearestFace(distance).fit(gallery, people).predict(probes).tolist() == theirs.tolist()


def test_dropping_the_worst_coefficients_sees_past_a_hidden_part():
    gallery, probe = [[1, 1, 1, 1], [2, 2, 2, 9]], [[1, 1, 1, 9]]
    assert NearestFace().fit(gallery, ["a", "b"]).predict(probe) == ["b"]
    assert NearestFace(drop=0.25).fit(gallery, ["a", "b"]).predict(probe) == ["a"]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("method", METHODS)
def test_a_grid_search_over_a_stack_of_images(method, random):
    people = np.repeat(np.arange(6), 4)
    images = (BLOBS[people] + 0.1 * random.random((24, 240))).reshape(24, 12, 20)
    pipeline = make_pipeline(method(6), NearestFace())
    grid = {f"{method.__name__.lower()}__n_keep": [1, 6], "nearestface__distance": ["l1", "cosine"]}
    assert GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(images, people).best_score_ == 1


def test_too_few_steps_give_a_warning(random):
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        LSICA(6, max_iter=1).fit(random.normal(size=(20, 40)))


@pytest.mark.parametrize(
    ("estimator", "reason"),
    [
        (PCA(0), "n_components"),
        (PCA(2, n_keep=3), "n_keep"),
        (LSICA(alpha=float("nan")), "alpha"),
        (ICA1(max_iter=0), "max_iter"),
        (LNMF(), "Negative"),
        (NearestFace("l3"), "distance"),
        (NearestFace(drop=2), "drop"),
    ],
)
def test_bad_settings_are_refused(estimator, reason, random):
    with pytest.raises(ValueError, match=reason):
        estimator.fit(random.normal(size=(6, 9)), [0, 0, 0, 1, 1, 1])


def test_equal_images_are_refused():
    with pytest.raises(ValueError, match="all the same"):
        PCA().fit(np.ones((4, 9)))


def test_ls_icas_bases_are_the_more_local_on_real_faces(shared):
    files = sorted((shared / "data" / "orl").glob("*/[1-3].png"))
    images = np.array([load_image(file)[::2, ::2] for file in files])

    def energy_in_the_top_twentieth(method):
        squares = np.sort(method(40).fit(images).bases_ ** 2)
        return squares[:, -squares.shape[1] // 20 :].sum() / squares.sum()

    pca, ica, ls_ica = map(energy_in_the_top_twentieth, (PCA, ICA1, LSICA))
    assert pca < ica < 0.75 < ls_ica


def test_a_sheet_of_bases():
    sheet = np.array(draw_bases([[2, -2], [0, 0], [0, 5]], (1, 2), columns=2))
    assert sheet.tolist() == [[255, 1, 255, 128, 128], [255] * 5, [128, 255, 255, 255, 255]]
