"""Timing calls against each other, and printing the outcome."""

import time


def let_threads_rest():
    """Wait for a rival's OpenMP threads, which spin after a call and slow what is timed next."""
    time.sleep(0.03)


def best_seconds(*calls, turns=5, least=2e-4, between=lambda: None):
    """Return each call's best time. The calls take turns, so that all meet the same noise."""

    def once(call, number):
        between()
        start = time.perf_counter()
        for _ in range(number):
            call()
        return (time.perf_counter() - start) / number

    first = [once(call, 1) for call in calls]
    # A first call may compile, so only a slow second one shows that a single turn will do.
    best = [once(call, 1) for call in calls]
    for turn in range(turns):
        for i, call in enumerate(calls):
            if best[i] < 0.05 or (turn == 0 and first[i] < 0.3):
                best[i] = min(best[i], once(call, int(least / best[i]) + 1))
    return best


def markdown(header, rows):
    rule = ["---"] + ["---:"] * (len(header) - 1)
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in [header, rule, *rows])


def figure(value):
    """Round to about three digits, which is all that the noise allows."""
    return f"{value:,.0f}" if value >= 20 else f"{value:.1f}" if value >= 2 else f"{value:.2f}"
