"""What MultiDatasetSampler must do for any mix of sets."""

import itertools
from collections import Counter
from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from mmdvln.dvln import MultiDatasetSampler
from tests.strategies import seeded


class Mix(SimpleNamespace):
    def __len__(self):
        return sum(self.lens)


def stream(parts, rank=0, ranks=1, start=0, count=120):
    sampler = MultiDatasetSampler(Mix(lens=[n for n, _ in parts]), [s for _, s in parts], seed=3)
    sampler.rank, sampler.world_size, sampler.start = rank, ranks, start
    return list(itertools.islice(sampler, count))


mixes = st.lists(st.tuples(st.integers(1, 40), st.integers(1, 6)), min_size=1, max_size=4)


@seeded
@given(mixes, st.integers(0, 100), st.integers(1, 4))
def test_the_sampler_resumes_anywhere_on_any_rank(parts, start, ranks):
    whole, rest = (
        stream(parts, ranks - 1, ranks),
        stream(parts, ranks - 1, ranks, start, 120 - start),
    )
    assert rest == whole[start:] and [d.seed for d in rest] == [d.seed for d in whole[start:]]


@seeded
@given(mixes, st.integers(1, 4), st.integers(1, 120))
def test_the_sampler_keeps_the_shares_and_draws_evenly_across_ranks(parts, ranks, count):
    drawn = Counter(i for rank in range(ranks) for i in stream(parts, rank, ranks, count=count))
    first, total = 0, sum(share for _, share in parts)
    for size, share in parts:
        counts = [drawn[index] for index in range(first, first + size)]
        assert max(counts) - min(counts) <= 1
        assert abs(sum(counts) / ranks - count * share / total) < 2
        first += size
