"""A linguist's corpus through every stage."""

import annotated
import made
import numpy as np


def test_a_conversation_with_a_channel_and_tiers_for_each_speaker(tmp_path):
    tiers = {f"{who} - {layer}": [] for who in ("ann", "bob") for layer in ("words", "phones")}
    parts, at = [], 0
    for number in range(30):
        words, labels, samples = made.speak(number)
        who, side = ("ann", "bob")[number % 2], number % 2
        phones = [((at + a) / 16000, (at + b) / 16000, p.replace("h#", "sp")) for a, b, p in labels]
        tiers[f"{who} - phones"] += phones
        first = 1
        for word in words:
            last = first + len(made.WORDS[word].split())
            tiers[f"{who} - words"].append((phones[first][0], phones[last - 1][1], word))
            first = last
        parts.append(np.outer(samples / 32768, [1, 0.1] if side else [0.1, 1]))
        at += len(samples)
    files = {
        "talk.wav": np.concatenate(parts),
        "talk.TextGrid": annotated.textgrid(tiers, at / 16000),
    }
    experiment = made.run_stages(annotated.write(tmp_path / "mine", files), tmp_path / "w")
    assert made.per(experiment) < 15
    written = experiment.per_file("test").read_text("utf-8")
    assert "heard in training" in written
    assert "from recordings that were trained on" in written
