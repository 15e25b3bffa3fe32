from itertools import islice

import numpy as np
import pytest

from mmdvln.dvln import MultiDatasetSampler


class Parts:
    def __init__(self, *lens):
        self.lens = lens

    def __len__(self):
        return sum(self.lens)


def take(sampler, count):
    return list(islice(sampler, count))


def counts(batch, data):
    parts = np.searchsorted(np.cumsum(data.lens), batch, side="right")
    return np.bincount(parts, minlength=len(data.lens)).tolist()


def test_the_remainder_rotates():
    data = Parts(1000, 50, 7)
    batches = np.reshape(take(MultiDatasetSampler(data, seed=0), 3 * 128), (3, 128))
    assert [counts(batch, data) for batch in batches] == [[43, 43, 42], [43, 42, 43], [42, 43, 43]]


@pytest.mark.parametrize("shares", [[3, 1, 1, 1], [0.5, 0.25, 0.125, 0.125], [10, 5, 3, 2]])
@pytest.mark.parametrize("size", [7, 32, 100])
def test_every_batch_keeps_stated_shares(shares, size):
    data = Parts(300, 20, 9, 50)
    for batch in np.reshape(take(MultiDatasetSampler(data, shares, 0), 20 * size), (20, size)):
        assert np.abs(counts(batch, data) - size * np.divide(shares, sum(shares))).max() < 2


def test_a_small_set_is_used_up_and_then_reshuffled():
    small = [i for i in take(MultiDatasetSampler(Parts(10, 500), seed=0), 60) if i < 10]
    cycles = np.reshape(small, (3, 10))
    assert (np.sort(cycles) == np.arange(10)).all()
    assert len({tuple(cycle) for cycle in cycles}) == 3


def test_the_seed_decides_the_order():
    first, again, other = (take(MultiDatasetSampler(Parts(9, 40), seed=s), 50) for s in (1, 1, 2))
    assert first == again != other


def test_ranks_deal_out_each_shuffle(monkeypatch):
    drawn = []
    for rank in range(3):
        monkeypatch.setattr(
            "mmdvln.dvln.multi_dataset_sampler.get_dist_info", lambda r=rank: (r, 3)
        )
        drawn += take(MultiDatasetSampler(Parts(30, 30), seed=0), 20)
    assert sorted(drawn) == list(range(60))
    assert len({draw.seed for draw in drawn}) == 60


def test_it_can_start_anywhere_and_epochs_differ():
    sampler = MultiDatasetSampler(Parts(7, 30), [2, 1], seed=0)
    whole = take(sampler, 100)
    sampler.start = 41
    assert [(d, d.seed) for d in take(sampler, 59)] == [(d, d.seed) for d in whole[41:]]
    epochs = MultiDatasetSampler(Parts(7, 30), [2, 1], seed=0, epoch_size=25)
    epochs.set_epoch(2)
    assert list(epochs) == whole[50:75]


@pytest.mark.parametrize("shares", [[1], [1, 0], [1, -1], [1, float("nan")]])
def test_bad_shares_are_refused(shares):
    with pytest.raises(ValueError, match="one positive number for each of the 2"):
        MultiDatasetSampler(Parts(3, 4), shares)
