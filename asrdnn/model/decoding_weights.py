"""`decoding.json`: a model's decoding weights, and the search for those with the fewest errors."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING, Any

from pydantic import TypeAdapter

from asrdnn.atomic import DamagedFile
from asrdnn.errors import AsrdnnError
from asrdnn.filenames import DECODING
from asrdnn.model.description import read_tuning
from asrdnn.progress import progress
from asrdnn.search.weights import UNTUNED, DecodingWeights

if TYPE_CHECKING:
    from asrdnn.search.word_decoder import Choice

Point = tuple[float, ...]
Rates = dict[DecodingWeights, float]  # in the order in which they were tried
ErrorRate = Callable[[DecodingWeights], float]

_MOST_WIDENINGS = 12


def phone_weights(stored: Mapping[str, Any]) -> DecodingWeights:
    return TypeAdapter(DecodingWeights).validate_python(stored) if stored else UNTUNED


def word_weights(stored: Mapping[str, Any]) -> DecodingWeights:
    """From what tuning stored. Until words are tuned, the phones' weights give a guess."""
    if "words" in stored:
        return TypeAdapter(DecodingWeights).validate_python(stored["words"])
    phones = phone_weights(stored)
    return DecodingWeights(2 + 1.1 * phones.lm_weight, 0, max(phones.prior_scale, 0.5))


def word_choice(stored: Mapping[str, Any], rescored: bool = False) -> "Choice":
    from asrdnn.search.rescoring import SEARCH_SHARE
    from asrdnn.search.word_decoder import Choice

    own = (rescored and stored.get("rescoring")) or stored.get("words", {})
    weights = word_weights({"words": own} if own else stored)
    choice = Choice(weights, own.get("share", SEARCH_SHARE * rescored))
    return choice._replace(calibration=tuple(own.get("calibration", choice.calibration)))


def load_weights(folder: Path, path: Path | None = None) -> DecodingWeights:
    """The model's own, or those in `path`."""
    path = path or folder / DECODING
    if not (stored := read_tuning(path, folder)):
        raise AsrdnnError(
            f"{path.parent}: no decoding weights were tuned for this model; run stage 6"
        )
    try:
        return phone_weights(stored)
    except ValueError as error:
        raise DamagedFile(path) from error


def phone_rates(
    grid: Sequence[Sequence[float]], per: ErrorRate, every_point: bool, threads: int
) -> Rates:
    """`grid` has values for each weight. An axis grows for as long as its end is the best.

    Without `every_point`, and beyond the given grid, it moves one weight at a time.
    """
    axes, rates = [list(axis) for axis in grid], dict[Point, float]()

    def rate(point: Point) -> float:
        return rates[point] if point in rates else per(DecodingWeights(*point))

    if every_point:
        with ThreadPoolExecutor(threads) as pool:
            pending = {point: pool.submit(rate, point) for point in product(*axes)}
            rates = {each: pending[each].result() for each in progress(pending, "tuning", "try")}
    else:
        rates = descend(axes, tuple(map(median, axes)), rate, rounds=3)
    for _ in range(_MOST_WIDENINGS):
        best = min(rates, key=rates.__getitem__)
        if not (further := list(_beyond_edges(rates, best))):
            break
        for axis, value in further:
            axes[axis].append(value)
        rates |= descend(axes, best, rate, rounds=3)
        # The descent may have turned away before it reached a new value.
        beside = [(*best[:axis], value, *best[axis + 1 :]) for axis, value in further]
        rates |= {point: rate(point) for point in beside}
    return {DecodingWeights(*point): own for point, own in rates.items()}


def _beyond_edges(rates: dict[Point, float], best: Point) -> Iterable[tuple[int, float]]:
    """Each axis whose end beats all its other values, with the next value beyond that end."""
    for axis, value in enumerate(best):
        others = [(point[axis], rate) for point, rate in rates.items() if point[axis] != value]
        one_side = len({other < value for other, _ in others}) == 1
        if one_side and min(rate for _, rate in others) > rates[best]:
            nearest = min((other for other, _ in others), key=lambda other: abs(other - value))
            step = 2 * value - nearest
            # The language model's weight is a factor, and the priors' scale lies from 0 to 1.
            lm_weight = value**2 / nearest if nearest else step
            prior_scale = min(max(step, 0), max(value, 1))
            if (further := round((lm_weight, step, prior_scale)[axis], 2)) != value:
                yield axis, further


def descend(
    axes: Sequence[Sequence[float]], start: Point, rate: Callable[[Point], float], rounds: int
) -> dict[Point, float]:
    """The points that were tried, in order, with their rates.

    From the point nearest to `start`, it walks along each axis in turn while the rate falls.
    """
    axes = [sorted(set(axis)) for axis in axes]
    rates: dict[Point, float] = {}

    def tried(places: list[int]) -> float:
        point = tuple(axis[place] for axis, place in zip(axes, places, strict=True))
        if point not in rates:
            rates[point] = rate(point)
        return rates[point]

    best = [
        min(range(len(axis)), key=[abs(each - value) for each in axis].__getitem__)
        for axis, value in zip(axes, start, strict=True)
    ]
    tried(best)
    for _ in range(rounds):
        for n, axis in enumerate(axes):
            before = best
            for step in (1, -1):
                while 0 <= best[n] + step < len(axis):
                    beside = [*best[:n], best[n] + step, *best[n + 1 :]]
                    if tried(beside) >= tried(best):
                        break
                    best = beside
                if best != before:
                    break
    return rates
