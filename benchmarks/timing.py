"""Side-by-side timing, shared by every benchmark."""

import statistics
import time
from collections.abc import Callable, Mapping


def race(
    contenders: Mapping[str, Callable[[], object]],
    rounds: int,
    before_each: Callable[[str], object] = lambda name: None,
) -> dict[str, float]:
    """Median milliseconds per contender. They take turns, so a busy moment hits all alike.

    One round that is not counted comes first, and `before_each` runs off the clock.
    """
    samples: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds + 1):
        for name, run in contenders.items():
            before_each(name)
            started = time.perf_counter()
            run()
            samples[name].append((time.perf_counter() - started) * 1000)
    return {name: statistics.median(times[1:]) for name, times in samples.items()}


def report(title: str, medians: Mapping[str, float], baseline: str | None = None) -> None:
    """Print each median, and its ratio to the baseline's."""
    print(f"\n{title}")
    width = max(map(len, medians))
    for name, median in medians.items():
        ratio = f"  {median / medians[baseline]:6.2f}x" if baseline else ""
        print(f"  {name:<{width}}  {median:9.1f} ms{ratio}", flush=True)
