"""On made-up scores, where the true state of every frame is known."""

import numpy as np
import pytest

from asrdnn.alignment import forced
from asrdnn.alignment.fit import doubtful_spans
from asrdnn.alignment.forced import align
from asrdnn.alignment.unspoken import RoughText, align_said
from asrdnn.features.framing import Framing
from asrdnn.hmm.inventory import Inventory
from asrdnn.search.graphs import alignment_graph
from asrdnn.search.viterbi import viterbi

PHONES = list("abcdefghijklmnopqrstuvwxyz")


class Speaker:
    def __init__(self, length=3, shift=160):
        self.inventory = Inventory.left_to_right(["sil", *PHONES], "sil", length)
        self.framing = Framing(shift)
        self.random = np.random.default_rng(0)
        self.states = []

    def text(self, count):
        return [[self.random.choice(PHONES, n).tolist()] for n in self.random.integers(2, 7, count)]

    def say(self, words):
        """The time at which each word starts."""
        starts = []
        for (phones,) in words:
            starts.append(self.framing.boundary_time(len(self.states)))
            for state in (state for phone in phones for state in self.inventory.states[phone]):
                self.states += [state] * self.random.integers(2, 5)
            if self.random.random() < 0.1:
                self.pause(0.3)
        return starts

    def pause(self, seconds):
        own = self.inventory.states["sil"]
        self.states += np.repeat(own, int(seconds * self.framing.rate / len(own))).tolist()

    def scores(self):
        scores = self.random.normal(size=(len(self.states), self.inventory.size))
        scores[np.arange(len(scores)), self.states] += 3.5
        return scores.astype(np.float32)

    def align(self, words, **options):
        scores = self.scores()
        found = align(self.inventory, words, scores, True, self.framing, **options)
        segments = found.segments(scores)
        starts = {word: each.start for each, word in reversed(segments) if word is not None}
        assert sorted(starts) == list(range(len(words)))
        return found, segments, np.array([starts[word] for word in range(len(words))])


SHAPES = pytest.mark.parametrize(("length", "shift"), [(3, 160), (1, 320)])


@SHAPES
def test_a_long_recording_gets_the_exact_path(length, shift):
    speaker = Speaker(length, shift)
    speaker.say(words := speaker.text(300))
    scores = speaker.scores()
    found = align(speaker.inventory, words, scores, True, speaker.framing)
    assert len(scores) / speaker.framing.rate > forced.EXACT_SECONDS
    exact = viterbi(alignment_graph(speaker.inventory, words)[0], scores)
    np.testing.assert_equal(found.states, exact.states)
    assert found.losses.misfit() < 0.3
    assert doubtful_spans(found) == []


def test_the_search_grows_linearly(monkeypatch):
    searched, search = [], forced.viterbi_within

    def counting(graph, emissions, windows):
        searched.append(sum((f.stop - f.start) * (n.stop - n.start) for f, n in windows))
        return search(graph, emissions, windows)

    monkeypatch.setattr(forced, "viterbi_within", counting)
    for count in (200, 800):
        speaker = Speaker()
        speaker.say(words := speaker.text(count))
        speaker.align(words)
    assert 3.4 < searched[1] / searched[0] < 4.6


@pytest.mark.parametrize(("said", "written"), [(300, 0), (200, 200), (0, 150)])
@pytest.mark.parametrize(("length", "shift", "before"), [(3, 160, 0), (1, 320, 200)])
def test_wrong_text_spoils_only_its_own_stretch(length, shift, said, written, before):
    speaker = Speaker(length, shift)
    first, last = speaker.text(before), speaker.text(400)
    truth = speaker.say(first)
    begin = len(speaker.states) / speaker.framing.rate
    speaker.say(speaker.text(said))
    truth += [np.nan] * written + speaker.say(last)
    found, _, starts = speaker.align([*first, *speaker.text(written), *last])
    # Words that were never said need frames, which they take from their neighbours.
    assert (abs(starts - truth) > 0.1).sum() <= (4 if said else written)
    ((start, end),) = doubtful_spans(found)
    slack = 3 if said else 30
    assert (start, end) == pytest.approx((begin, truth[before + written]), abs=slack)


def test_a_long_pause_is_silence_and_no_doubt():
    speaker = Speaker()
    words = speaker.text(200)
    truth = speaker.say(words[:100])
    speaker.pause(300)
    truth += speaker.say(words[100:])
    found, segments, starts = speaker.align(words)
    np.testing.assert_allclose(starts, truth, atol=0.1)
    assert "spn" not in {each.label for each, _ in segments}
    assert doubtful_spans(found) == []


@SHAPES
def test_spn_takes_a_word_that_the_model_has_no_phones_for(length, shift):
    speaker = Speaker(length, shift)
    words = [*speaker.text(5), [list("unknown")], *speaker.text(5)]
    truth = speaker.say(words)
    found, segments, starts = speaker.align([*words[:5], [["spn"]], *words[6:]])
    np.testing.assert_allclose(starts, truth, atol=0.1)
    assert [each.label for each, word in segments if word == 5] == ["spn"]
    assert found.states.max() < speaker.inventory.size


def test_speech_that_the_text_leaves_out_is_a_gap():
    speaker = Speaker()
    words = speaker.text(6)
    truth = speaker.say(words[:3])
    speaker.say([[list("somethingthatnobodywrotedown")]])
    speaker.pause(2)
    truth += speaker.say(words[3:])
    _, segments, starts = speaker.align(words, gaps=True)
    np.testing.assert_allclose(starts, truth, atol=0.1)
    lengths = [
        (each.label, round(each.end - each.start)) for each, word in segments if word is None
    ]
    assert [each for each in lengths if each[1]] == [("spn", 3), ("sil", 2)]


@SHAPES
@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("silent", [False, True])
def test_another_text_or_silence_is_doubtful(length, shift, gaps, silent):
    speaker = Speaker(length, shift)
    speaker.pause(4) if silent else speaker.say(speaker.text(10))
    found, *_ = speaker.align(speaker.text(10), gaps=gaps)
    assert found.losses.misfit() > 0.7
    assert doubtful_spans(found)


@pytest.mark.parametrize("frames", [6100, 6099])
def test_every_frame_may_be_needed(frames):
    inventory = Inventory.left_to_right(["sil", *PHONES], "sil", 2)
    scores = np.random.default_rng(0).normal(size=(frames, inventory.size))
    found = align(inventory, [[list("abcde")]] * 610, scores, False, Framing())
    assert (found is not None) == (frames == 6100)


@pytest.mark.parametrize(("said", "written"), [(0, 400), (100, 100), (200, 0)])
def test_a_long_recordings_unsaid_passage_is_left_out(said, written):
    speaker = Speaker()
    first, last = speaker.text(150), speaker.text(150)
    truth = speaker.say(first)
    speaker.say(speaker.text(said))
    truth += [np.nan] * written + speaker.say(last)
    scores = 2 * speaker.scores()  # as sharp as a good network's
    words = [*first, *speaker.text(written), *last]
    text = RoughText(words, slice(None), np.full(len(scores), -np.inf))
    found, _ = align_said(speaker.inventory, text, scores, scores[:, 0] < 3, speaker.framing)
    times = {word: each.start for each, word in reversed(found.segments(scores))}
    starts = [times.get(word, np.nan) for word in range(len(words))]
    assert np.isclose(starts, truth, atol=0.1, equal_nan=True).mean() > 0.98
