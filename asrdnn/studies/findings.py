"""A study's `report.html`: each table with its spread over seeds, a plot and paired tests."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np

from asrdnn.corpus.named import shown_name
from asrdnn.experiment.directory import SCORED_SETS
from asrdnn.results.page import Page
from asrdnn.scoring.rates import LEVEL, Difference, holm, paired_difference, seed_difference
from asrdnn.studies.definition import Cell, Table
from asrdnn.studies.outcome import Outcome, StudyRun

Measure = Callable[[StudyRun], float]


class _Finished(NamedTuple):
    cell: Cell
    runs: dict[int, StudyRun]  # by seed, without those that diverged


def study_page(outcome: Outcome) -> str:
    study, page = outcome.study, Page(outcome.study.title)
    config = study.cells[0].config
    page.paragraph(
        f"Corpus: {shown_name(config.corpus)}. "
        f"Seeds: {len(study.seeds)}. A figure is the mean ± the standard deviation over seeds. "
        "A test pairs two cells that differ on one axis, and allows for the choice of seeds and, "
        "for PER, of utterances. Its p is corrected by Holm's method for the number of tests in "
        "its table. Published figures are for full TIMIT at 4 x 2048: on other data or at another "
        "size, only their order compares."
    )
    for name, table in study.tables.items():
        cells = [
            _Finished(cell, {run.config.seed: run for run in runs if run not in outcome.diverged})
            for cell, runs in outcome.runs
            if cell.table == name
        ]
        page.heading(table.title or name)
        _table(page, table, cells, len(study.seeds))
    page.heading("Learning rates")
    page.paragraph(
        "Each unit type and cost tried the same multiples of its default rate, with one seed."
    )
    page.table("Dev PER at each rate", list(_rate_rows(outcome)))
    return page.html()


def _spread(values: Sequence[float], digits: int) -> str:
    if len(values) < 2:
        return "".join(f"{value:.{digits}f}" for value in values)
    return f"{np.mean(values):.{digits}f} ± {np.std(values, ddof=1):.{digits}f}"


def _measures(table: Table, cells: list[_Finished]) -> dict[str, tuple[Measure, int]]:
    """By the title of its column: how each is read off a run, and its decimals."""
    measures: dict[str, tuple[Measure, int]] = {}
    if "per" in table.show:
        for subset in SCORED_SETS:
            measures[f"{subset} PER"] = (partial(StudyRun.per, subset=subset), 1)
    if "epochs" in table.show:
        measures["epochs to converge"] = (StudyRun.kept_epoch, 1)
    if "reconstruction" in table.show:
        for layer in range(1, 1 + max(each.cell.config.model.layers for each in cells)):
            measures[f"reconstruction error, layer {layer}"] = (partial(_error_of, layer), 4)
    return measures


def _error_of(layer: int, run: StudyRun) -> float:
    return run.reconstruction_errors().get(layer, np.nan)


def _table(page: Page, table: Table, cells: list[_Finished], seeds: int) -> None:
    measures, rows = _measures(table, cells), []
    for cell, runs in cells:
        models = (run.experiment.used_config.model for run in runs.values())
        row = cell.place | {"size": next((f"{each.layers} x {each.units}" for each in models), "")}
        for title, (measure, digits) in measures.items():
            values = [value for value in map(measure, runs.values()) if not np.isnan(value)]
            row[title] = _spread(values, digits)
        for what, figures in table.published.items():
            row[f"published {what}"] = figures.get(cell.label, "")
        caveats = (each for run in runs.values() for each in run.score().caveats)
        row["note"] = "; ".join(dict.fromkeys(caveats))
        row["diverged"] = f"{seeds - len(runs)} of {seeds}" if len(runs) < seeds else ""
        rows.append(row)
    filled = [column for column in rows[0] if any(row[column] for row in rows)]
    page.table("Results", [{column: row[column] for column in filled} for row in rows])
    for title, (measure, digits) in measures.items():
        if title == "test PER":
            _plot(page, table, cells)
            _tests(page, title, cells, _per_difference, digits)
        elif title != "dev PER":
            _tests(page, title, cells, partial(_measure_difference, measure), digits)
    if "gradients" in table.show:
        _gradients(page, cells)


def _per_difference(first: list[StudyRun], second: list[StudyRun]) -> Difference | None:
    if not first[0].score().has_references_of(second[0].score()):
        return None
    return paired_difference(*([run.score().errors() for run in runs] for runs in (first, second)))


def _measure_difference(
    measure: Measure, first: list[StudyRun], second: list[StudyRun]
) -> Difference | None:
    gaps = np.array([measure(a) - measure(b) for a, b in zip(first, second, strict=True)])
    return None if np.isnan(gaps).any() else seed_difference(gaps)


def _tests(
    page: Page,
    title: str,
    cells: list[_Finished],
    compare: Callable[[list[StudyRun], list[StudyRun]], Difference | None],
    digits: int,
) -> None:
    found = []
    for a, b in combinations(cells, 2):
        seeds = sorted(a.runs.keys() & b.runs.keys())
        neighbours = sum(a.cell.place[axis] != b.cell.place[axis] for axis in a.cell.place) == 1
        if not (seeds and neighbours):
            continue
        if gap := compare([a.runs[seed] for seed in seeds], [b.runs[seed] for seed in seeds]):
            found.append((a.cell.label, b.cell.label, gap))
    rows = [
        {
            "A": a,
            "B": b,
            "A minus B, 95% interval": f"{gap.points:+.{digits}f}"
            + (f" ± {gap.margin:.{digits}f}" if np.isfinite(gap.margin) else ", from one seed"),
            "p": f"{p:.3f}",
            "verdict": f"{b if gap.points > 0 else a} is lower" if p < LEVEL else "within noise",
        }
        for (a, b, gap), p in zip(found, holm([gap.p for *_, gap in found]), strict=True)
    ]
    page.table(f"Paired tests: {title}", rows)


def _plot(page: Page, table: Table, cells: list[_Finished]) -> None:
    (axis, values), *others = table.axes.items()
    lines: dict[str, list[_Finished]] = {}
    for each in cells:
        lines.setdefault(" ".join(each.cell.place[other] for other, _ in others), []).append(each)
    with page.figure(f"Test PER against {axis}: the mean, and each seed", 6.5, 3.4) as figure:
        axes = figure.subplots()
        for number, (label, own) in enumerate(lines.items()):
            x = np.arange(len(own)) + 0.05 * (number - (len(lines) - 1) / 2)
            pers = [[run.per("test") for run in each.runs.values()] for each in own]
            means = [float(np.mean(each)) if each else np.nan for each in pers]
            (line,) = axes.plot(x, means, "s-", label=label)
            seeds = np.repeat(x, list(map(len, pers))), np.concatenate(pers)
            axes.scatter(*seeds, s=9, color=line.get_color(), alpha=0.5)
        axes.set_xticks(range(len(values)), values)
        axes.set(xlabel=axis, ylabel="test PER (%)")
        if others:
            title = ", ".join(name for name, _ in others)
            figure.legend(loc="outside right upper", title=title, frameon=False)


def _gradients(page: Page, cells: list[_Finished]) -> None:
    found = {cell.label: [run.log_gradients() for run in runs.values()] for cell, runs in cells}
    if not (found := {label: own for label, own in found.items() if own and own[0]}):
        return
    layers, rows = max(len(own[0]) for own in found.values()), []
    with page.figure(
        "Weight gradients between hidden layers, the input side at the top", 9, 0.6 + 1.3 * layers
    ) as figure:
        panels = figure.subplots(layers, len(found), sharex=True, sharey="col", squeeze=False)
        for column, (label, own) in enumerate(found.items()):
            panels[0, column].set_title(label)
            panels[-1, column].set_xlabel("log10 |gradient|; 0 is drawn at -8")
            for layer, seeds in enumerate(zip(*own, strict=True)):
                values = np.concatenate(seeds)
                counts, edges = np.histogram(values.clip(-8, 1), 45, (-8, 1))
                panels[layer, column].stairs(counts / len(values), edges, fill=True)
                panels[layer, 0].set_ylabel(f"layer {layer + 1} to {layer + 2}")
                medians = [float(np.median(each[each > -8])) for each in seeds]
                row = {"cell": label, "from layer": layer + 1}
                row["median log10 of the rest"] = _spread(medians, 2)
                rows.append(row | {"zero": f"{100 * np.mean(values <= -8):.0f}%"})
    page.table("Gradients by layer", rows)


def _rate_rows(outcome: Outcome) -> Iterator[dict[str, str]]:
    for tuner, runs in outcome.trials.items():
        tables = dict.fromkeys(cell.table for cell in outcome.study.cells if cell.tuner == tuner)
        row = {
            "tables": ", ".join(tables),
            "units": tuner.model.activation,
            "cost": tuner.finetune.cost,
        }
        for factor, run in zip(outcome.study.rate_factors, runs, strict=True):
            per = "diverged" if run in outcome.diverged else f"{run.per('dev'):.1f}"
            row[f"x {factor:g}"] = f"{per} at {run.config.finetune.rate:g}"
        yield row | {"chosen": f"{outcome.chosen[tuner].config.finetune.rate:g}"}
