"""`report.html`: the experiments of a work directory, side by side and one by one."""

from collections import Counter, defaultdict
from heapq import nlargest
from pathlib import Path

import numpy as np
import pandas as pd
from safetensors import safe_open

from asrdnn.experiment.directory import Experiment
from asrdnn.experiment.record import load_record, record_path
from asrdnn.filenames import DESCRIPTION, EPOCHS, TENSORS
from asrdnn.kaldi.tables import read_table
from asrdnn.model.description import Description
from asrdnn.nnet.networks import KINDS
from asrdnn.phones import is_arpabet, timit_column
from asrdnn.results.page import Page
from asrdnn.results.status import Result, Score
from asrdnn.scoring.rates import count_errors, paired_phones

DETAILED = 8  # experiments; each takes a second to draw
WORST_UTTERANCES = 5


def experiments_page(results: list[Result], tables: dict[str, list[dict[str, str]]]) -> str:
    page = Page("Experiments")
    for title, rows in tables.items():
        page.table(title, rows)
    current = [result.current() for result in results if not result.why_no_per]
    page.table("Settings that differ", _differing_settings(current))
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
        _on_the_test_set(page, Score(experiment.per_file("test").parent))
        if experiment in trained:
            _filters(page, experiment)
    return page.html()


def _differing_settings(experiments: list[Experiment]) -> list[dict[str, object]]:
    used = {each.name: each.used_config.flat() for each in experiments}
    first = used[experiments[0].name]
    return [
        {"the setting": key} | {name: own[key] for name, own in used.items()}
        for key in first
        if not key.startswith("scarce.") and any(own[key] != first[key] for own in used.values())
    ]


def _on_the_test_set(page: Page, phones: Score) -> None:
    for score in filter(None, (phones, phones.words)):
        measure, pairs = score.measure, score.pairs()
        lines = (score.folder / measure.file).read_text("utf-8").splitlines()
        page.paragraph(
            f"{'On the test set' if score is phones else 'In words'}: {'; '.join(lines)}"
        )
        page.table(f"{measure.name} by speaker", _by_speaker(score))
        if score is phones:
            counts = Counter(pair for each in pairs.values() for pair in paired_phones(*each))
            _by_class(page, counts)
            _confusions(page, counts)
        rates = {key: count_errors([pair]).per for key, pair in pairs.items()}
        for key in nlargest(WORST_UTTERANCES, rates, key=rates.__getitem__):
            title = f"Among the worst: {key}, {measure.name} {rates[key]:.0f}"
            page.aligned(title, paired_phones(*pairs[key]))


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
        names = [f" {each.name}" for each in experiments]  # a leading _ would hide one
        figure.legend(panels[0].lines, names, loc="outside lower left", frameon=False)


def _by_speaker(score: Score) -> list[dict[str, object]]:
    """The worst first. The speakers are those of the data directory that it was scored on."""
    record = load_record(record_path(score.folder, "score"))
    table = record and Path(record.inputs["text"].path).with_name("utt2spk")
    speakers, pairs = read_table(table) if table and table.exists() else {}, defaultdict(list)
    for key, pair in score.pairs().items():
        pairs[speakers.get(key, key)].append(pair)
    errors = {name: count_errors(own) for name, own in pairs.items()}
    return [
        {"speaker": name, score.measure.units: sum(e.lengths), score.measure.name: f"{e.per:.1f}"}
        for name, e in sorted(errors.items(), key=lambda item: -item[1].per)
    ]


def _by_class(page: Page, counts: Counter[tuple[str, str]]) -> None:
    """An insertion counts against the class of the inserted phone."""
    known = is_arpabet(phone for pair in counts for phone in pair if phone)
    said, wrong = Counter[str](), Counter[str]()
    for (reference, hypothesis), count in counts.items():
        phone = reference or hypothesis
        group = timit_column("class")[phone.lower()] if known else phone
        said[group] += count if reference else 0
        wrong[group] += count if reference != hypothesis else 0
    rates = {group: f"{100 * wrong[group] / total:.1f}" for group, total in said.items() if total}
    rows = [
        {"class": group, "phones": total, "errors": wrong[group], "PER": rates.get(group, "")}
        for group, total in said.most_common()
    ]
    page.table("PER by phone class" if known else "PER by phone", rows)


def _confusions(page: Page, counts: Counter[tuple[str, str]]) -> None:
    phones = {phone for pair in counts for phone in pair if phone}
    classes = timit_column("class")
    order = [*sorted(phones, key=lambda phone: (classes.get(phone.lower(), ""), phone)), ""]
    matrix = np.array([[counts[said, heard] for heard in order] for said in order])
    side = min(14, 2 + 0.14 * len(order))
    with page.figure("Confusions, as a share of each row", side + 1, side) as figure:
        axes = figure.subplots()
        shares = matrix / np.maximum(matrix.sum(1, keepdims=True), 1)
        figure.colorbar(axes.imshow(shares, "Blues", vmin=0, vmax=1), shrink=0.5)
        axes.set_xticks(range(len(order)), [*order[:-1], "deleted"], rotation=90, fontsize=7)
        axes.set_yticks(range(len(order)), [*order[:-1], "inserted"], fontsize=7)
        axes.set(xlabel="hypothesis", ylabel="reference")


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
