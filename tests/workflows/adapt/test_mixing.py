import numpy as np
import pytest

from mmdvln.runtime.fitted import fitted
from mmdvln.workflows.adapt.mixing import Examples, as_complex, learn


def examples(count, seed=0):
    """Noisy 68-point shapes, and three points that follow from them: one off any outline."""
    rng = np.random.default_rng(seed)
    mean = as_complex(fitted("mean_ibug68"))
    mean = (mean - mean.mean()) / np.ptp(mean.real)
    known = mean + 0.03 * as_complex(rng.normal(size=(count, 68, 2)))
    beside = known[:, 30] + 0.5j * (known[:, 35] - known[:, 31])
    wanted = np.column_stack([known[:, 36:42].mean(axis=1), known[:, 8], beside])
    return Examples(known, wanted, np.arange(count))


def error(mixing):
    known, wanted, _ = examples(50, seed=1)
    return abs(mixing(known) - wanted).mean()


def test_it_recovers_a_linear_rule_and_follows_any_similarity():
    mixing, guesses = learn(examples(150), 68)
    assert error(mixing) < 0.002 and abs(guesses - examples(150).wanted).mean() < 0.003
    known = examples(1).known
    np.testing.assert_allclose(mixing(known * (3 + 4j) + 70), mixing(known) * (3 + 4j) + 70)


def test_it_keeps_to_its_budget():
    mixing = learn(examples(150), 30)[0]
    assert len(mixing.sources) == 30 and error(mixing) < 0.01


@pytest.mark.parametrize("fault", ["reversed face", "stray point", "missing points"])
def test_a_few_bad_labels_do_no_harm(fault):
    clean, spoiled = examples(30), examples(30)
    if fault == "reversed face":
        spoiled.wanted[:2] = spoiled.wanted[:2, ::-1]
    elif fault == "stray point":
        spoiled.wanted[0, 1] += 5
    else:
        spoiled.wanted[:3, 0] = np.nan
    assert error(learn(spoiled, 68)[0]) < 1.5 * error(learn(clean, 68)[0])


def test_cross_validation_cannot_see_a_photos_other_views():
    known, wanted, groups = examples(20)
    noise = 0.05 * as_complex(np.random.default_rng(2).normal(size=(20, 3, 2)))
    repeated = Examples(*(np.repeat(one, 4, axis=0) for one in (known, wanted + noise, groups)))
    assert abs(learn(repeated, 68)[1] - repeated.wanted).mean() > abs(noise).mean()
