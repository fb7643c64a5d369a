"""The best point of a grid, where each try costs too much to try them all."""

from collections.abc import Callable, Sequence

Point = tuple[float, ...]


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
