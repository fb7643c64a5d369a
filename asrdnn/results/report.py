"""`report.html`: the experiments of a work directory, side by side and one by one."""

from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from safetensors import safe_open

from asrdnn.experiment.directory import Experiment
from asrdnn.experiment.record import load_record, record_path
from asrdnn.filenames import DESCRIPTION, EPOCHS, TENSORS, WER
from asrdnn.kaldi.tables import read_table
from asrdnn.model.description import Description
from asrdnn.nnet.networks import KINDS
from asrdnn.phones import is_arpabet, timit_column
from asrdnn.results.page import Page
from asrdnn.results.scores import PHONES, WORDS, Measure, Pairs, Score
from asrdnn.results.status import Result
from asrdnn.scoring.errors import count_errors, paired_phones

DETAILED = 8  # experiments; each takes a second to draw
WORST_UTTERANCES = 5


def experiments_page(results: list[Result], tables: dict[str, list[dict[str, str]]]) -> str:
    page = Page("Experiments")
    for title, rows in tables.items():
        page.table(title, rows)
    current = [result.current() for result in results if not result.why_no_per]
    settings = [_settings_used(experiment) for experiment in current]
    differing = [
        key for key in settings[0] if any(own[key] != settings[0][key] for own in settings)
    ]
    page.table(
        "Settings that differ",
        [
            {"the setting": key}
            | {e.name: own[key] for e, own in zip(current, settings, strict=True)}
            for key in differing
        ],
    )
    latest = sorted(current, key=lambda each: each.per_file("test").stat().st_mtime)[-DETAILED:]
    if len(latest) < len(current):
        page.paragraph(
            f"The rest of this page shows the {DETAILED} experiments that were scored last."
        )
    latest.sort(key=lambda experiment: experiment.name)
    # An edited recipe may decode with a model that lies elsewhere.
    trained = [each for each in latest if (each.folder / DESCRIPTION).exists()]
    if logged := [each for each in trained if (each.folder / EPOCHS).exists()]:
        _learning_curves(page, logged)
    for experiment in latest:
        page.heading(experiment.name)
        page.paragraph(
            "On the test set: "
            + "; ".join(experiment.per_file("test").read_text("utf-8").splitlines())
        )
        score = Score(experiment.per_file("test").parent)
        pairs = score.pairs()
        counts = Counter(pair for each in pairs.values() for pair in paired_phones(*each))
        _by_speaker(page, pairs, _speakers(score), PHONES)
        _by_class(page, counts)
        _confusions(page, counts)
        _worst(page, pairs, "PER")
        if words := score.words:
            page.paragraph(
                "In words: " + "; ".join((score.folder / WER).read_text("utf-8").splitlines())
            )
            _by_speaker(page, words.pairs(), _speakers(score), WORDS)
            _worst(page, words.pairs(), "WER")
        if experiment in trained:
            _filters(page, experiment)
    return page.html()


def _settings_used(experiment: Experiment) -> dict[str, object]:
    settings = experiment.used_config.flat()
    return {key: value for key, value in settings.items() if not key.startswith("scarce.")}


def _learning_curves(page: Page, experiments: list[Experiment]) -> None:
    columns = {
        "train_cross_entropy": "training cross-entropy",
        "dev_cross_entropy": "dev cross-entropy",
        "dev_accuracy": "dev frame accuracy (%)",
    }
    with page.figure("Learning curves", 11, 3.2 + 0.2 * len(experiments)) as figure:
        panels = figure.subplots(1, len(columns))
        for experiment in experiments:
            epochs = pd.read_csv(experiment.folder / EPOCHS)
            for axes, (column, label) in zip(panels, columns.items(), strict=True):
                axes.plot(
                    epochs["epoch"], epochs[column], marker="o", markevery=list(epochs["kept"] == 1)
                )
                axes.set(xlabel="epoch (the dot marks the one kept)", ylabel=label)
        figure.legend(
            panels[0].lines,
            [f" {e.name}" for e in experiments],
            loc="outside lower left",
            frameon=False,
        )


def _speakers(score: Score) -> dict[str, str]:
    """From the data directory that it was scored on."""
    record = load_record(record_path(score.folder, "score"))
    table = record and Path(record.inputs["text"].path).with_name("utt2spk")
    return read_table(table) if table and table.exists() else {}


def _by_speaker(page: Page, pairs: Pairs, speakers: dict[str, str], measure: Measure) -> None:
    own = defaultdict(list)
    for key, pair in pairs.items():
        own[speakers.get(key, key)].append(pair)
    errors = sorted(
        ((count_errors(each), name) for name, each in own.items()), key=lambda e: -e[0].per
    )
    page.table(
        f"{measure.name} by speaker",
        [
            {"speaker": name, measure.units: sum(e.lengths), measure.name: f"{e.per:.1f}"}
            for e, name in errors
        ],
    )


def _by_class(page: Page, counts: Counter[tuple[str, str]]) -> None:
    """An insertion counts against the class of the inserted phone."""
    known = is_arpabet(phone for pair in counts for phone in pair if phone)
    said, wrong = Counter[str](), Counter[str]()
    for (reference, hypothesis), count in counts.items():
        phone = reference or hypothesis
        group = timit_column("class")[phone.lower()] if known else phone
        said[group] += count if reference else 0
        wrong[group] += count if reference != hypothesis else 0
    page.table(
        "PER by phone class" if known else "PER by phone",
        [
            {
                "class": group,
                "phones": total,
                "errors": wrong[group],
                "PER": f"{100 * wrong[group] / total:.1f}" if total else "",
            }
            for group, total in said.most_common()
        ],
    )


def _confusions(page: Page, counts: Counter[tuple[str, str]]) -> None:
    phones = {phone for pair in counts for phone in pair if phone}
    order = [
        *sorted(phones, key=lambda phone: (timit_column("class").get(phone.lower(), ""), phone)),
        "",
    ]
    matrix = np.array([[counts[said, heard] for heard in order] for said in order])
    side = min(14, 2 + 0.14 * len(order))
    with page.figure("Confusions, as a share of each row", side + 1, side) as figure:
        axes = figure.subplots()
        figure.colorbar(
            axes.imshow(
                matrix / np.maximum(matrix.sum(1, keepdims=True), 1), "Blues", vmin=0, vmax=1
            ),
            shrink=0.5,
        )
        axes.set_xticks(range(len(order)), [*order[:-1], "deleted"], rotation=90, fontsize=7)
        axes.set_yticks(range(len(order)), [*order[:-1], "inserted"], fontsize=7)
        axes.set(xlabel="hypothesis", ylabel="reference")


def _worst(page: Page, pairs: Pairs, measure: str) -> None:
    rates = {key: count_errors([pair]).per for key, pair in pairs.items()}
    for key in sorted(rates, key=lambda key: -rates[key])[:WORST_UTTERANCES]:
        page.aligned(
            f"Among the worst: {key}, {measure} {rates[key]:.0f}", paired_phones(*pairs[key])
        )


def _filters(page: Page, experiment: Experiment) -> None:
    description = Description.read(experiment.folder)
    with safe_open(experiment.folder / TENSORS, "numpy") as stored:
        filters = KINDS[description.model.kind].filters(
            lambda name: stored.get_tensor(f"network.{name}"), description.sizes
        )
    if filters is None:
        return
    strongest = filters[np.argsort(-np.square(filters).sum((1, 2)))[:24]]
    tiles = [
        np.pad(each / np.abs(each).max(), ((0, 0), (0, 1)), constant_values=np.nan)
        for each in strongest
    ]
    with page.figure(
        "The first layer's strongest filters (frequency up, time across)", 11, 1.8
    ) as figure:
        axes = figure.subplots()
        axes.imshow(
            np.hstack(tiles), "RdBu_r", vmin=-1, vmax=1, origin="lower", interpolation="none"
        )
        axes.set_axis_off()
