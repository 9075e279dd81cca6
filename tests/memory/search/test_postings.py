import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rank_bm25 import BM25Okapi

from remembot_memory.search import postings as ours
from remembot_memory.search.postings import Postings, Texts

WORDS = ["ant", "bee", "cat", "dog", "eel", "fox"]
texts = st.lists(st.sampled_from(WORDS), min_size=1, max_size=12)


def spaced(texts):
    return Texts(["".join(f" {term}" for term in text) for text in texts])


class Oracle(BM25Okapi):
    """rank-bm25 with Lucene's inverse document frequency, which is never negative."""

    def _calc_idf(self, holders):
        size = self.corpus_size + ours.IMAGINED_TEXTS
        self.idf = {word: np.log(1 + (size - count + 0.5) / (count + 0.5)) for word, count in holders.items()}


@given(
    st.lists(texts, min_size=1, max_size=15), st.lists(texts, max_size=5), st.sets(st.sampled_from(WORDS), min_size=1)
)
def test_scores_equal_rank_bm25s_after_additions_and_removals(kept, removed, query):
    postings = Postings()
    for row, text in enumerate(removed + kept):
        postings.add(np.array([row]), spaced([text]))
    postings.remove(range(len(removed)))
    positions = np.array([0] * len(removed) + list(range(len(kept))))

    counts = postings.count(list(query), positions, len(kept))
    lengths = np.array([len(text) for text in kept], dtype=np.float32)
    scores = ours.bm25(counts, ours.rarity(ours.holders_of(counts), len(kept)), ours.damping(lengths)).sum(axis=0)

    oracle = Oracle(kept, k1=ours.SATURATION, b=ours.LENGTH_PENALTY)
    assert scores == pytest.approx(oracle.get_scores(list(query)), abs=1e-4)


def test_a_related_form_counts_for_less_than_the_word_itself():
    postings = Postings()
    postings.add(np.arange(5), spaced([["mentor"], ["mentorship"], ["mental"], ["mentor", "mentorship"], ["mention"]]))
    assert postings.count(["mentor"], np.arange(5), 5).tolist() == [[1, 0.5, 0.5, 1, 0]]


def test_removing_everything_gives_the_bytes_back():
    postings = Postings()
    postings.add(np.array([0]), spaced([["zebrafish", "lab", "lab"]]))
    assert postings.nbytes > 0
    postings.remove([0])
    assert postings.nbytes == 0


@pytest.mark.parametrize("typed", ["birhtday", "birtday", "birthhday", "birthsay"])
def test_a_long_word_with_one_typo_half_matches(typed):
    postings = Postings()
    postings.add(np.arange(3), spaced([["birthday"], ["bishop"], ["birdway"]]))
    assert postings.count([typed], np.arange(3), 3).tolist()[0][:2] == [0.5, 0]


def test_short_words_that_differ_by_a_letter_do_not_match():
    postings = Postings()
    postings.add(np.arange(1), spaced([["horse"]]))
    assert not postings.count(["house"], np.arange(1), 1).any()
