"""The CUDA backend beside the speed of memory, torch and the host: python -m bench gpu"""

import statistics
import sys
import time
from functools import partial
from importlib.metadata import version

import torch

import ordmap_fast as om
from bench.timing import figure, markdown

BYTES, FEW_ROWS = 2 << 30, 1000


def median(y, p):
    return (p.cumsum(1)[:, :-1] < 0.5).sum(1)


def crps(y, p):
    steps = y[:, None] <= torch.arange(p.shape[1], device=p.device)
    return (p.cumsum(1) - steps.to(p.dtype)).square().sum(1)


# Our call, the plain expression, and the bytes of labels and results that a row must move.
JOBS = {
    "ord_map": (lambda y, p, **keywords: om.ord_map(p, **keywords), median, 8),
    "crps": (om.crps, crps, 12),
    "unimodality_deviation": (lambda y, p: om.unimodality_deviation(p), None, 4),
    "evaluate": (om.evaluate, None, 8),
}


class Bench:
    """Tables of times on `device`, for `size` bytes of float32."""

    def __init__(self, device="cuda", size=BYTES, turns=9, compiler=torch.compile):
        self.device, self.size, self.turns, self.compiler = device, size, turns, compiler
        torch.manual_seed(0)
        self.bandwidth = 2 * size / self.seconds(torch.ones(size // 4, device=device).clone)

    def seconds(self, call, turns=None):
        """Return the median time, with the wait for the device and after a call that compiles."""
        wait, times = getattr(torch, self.device).synchronize, []
        for _ in range(1 + (turns or self.turns)):
            wait()
            start = time.perf_counter()
            call()
            wait()
            times.append(time.perf_counter() - start)
        return statistics.median(times[1:])

    def rows(self, classes, count=None):
        count = count or self.size // (4 * classes)
        p = torch.empty(count, classes, device=self.device).exponential_()
        return torch.randint(classes, (count,), device=self.device), p.div_(p.sum(1, keepdim=True))

    def against_memory(self, class_counts=(5, 10, 16, 100)):
        lines = []
        for classes in class_counts:
            y, p = self.rows(classes)
            for name, (ours, _, beside) in JOBS.items():
                floor = (p.nbytes + beside * len(p)) / self.bandwidth
                own = self.seconds(partial(ours, y, p))
                host = self.seconds(partial(by_way_of_the_host, ours, y, p), 1)
                figures = 1e3 * floor, 1e3 * own, own / floor, 1e3 * host, host / own
                lines.append([f"`{name}`", classes, *map(figure, figures)])
        header = ["ms", "K", "Floor", "ordmap_fast", "Times the floor", "By the host", "Speed-up"]
        return markdown(header, lines)

    def from_logits(self, class_counts=(5, 10, 16)):
        lines = []
        for classes in class_counts:
            y, x = self.rows(classes)
            x.log_()
            for name, (ours, plain, _) in list(JOBS.items())[:2]:
                torch.compiler.reset()  # It would soon stop compiling for new shapes.
                compiled = self.compiler(partial(after_softmax, plain), dynamic=False)
                own = self.seconds(partial(ours, y, x, kind="logits"))
                rival = self.seconds(partial(compiled, y, x))
                lines.append(
                    [f"`{name}`", classes, *map(figure, (1e3 * own, 1e3 * rival, rival / own))]
                )
        return markdown(
            ["ms from logits", "K", "ordmap_fast", "`torch.compile`", "Speed-up"], lines
        )

    def few_rows(self):
        y, p = self.rows(10, FEW_ROWS)
        lines = [
            [f"`{name}`", *(figure(1e6 * self.seconds(partial(f, y, p), 99)) for f in job[:2])]
            for name, job in list(JOBS.items())[:2]
        ]
        return markdown([f"µs for {FEW_ROWS:,} rows of K = 10", "ordmap_fast", "torch"], lines)


def by_way_of_the_host(call, y, p):
    return call(y.cpu() if call in (om.crps, om.evaluate) else None, p.cpu())


def after_softmax(plain, y, x):
    return plain(y, x.softmax(1))


def main():
    if not torch.cuda.is_available():
        sys.exit("torch finds no NVIDIA GPU, which this benchmark needs")
    bench = Bench()
    print(
        f"{torch.cuda.get_device_name()}, which copies {bench.bandwidth / 1e12:.2f} TB/s;"
        f" torch {torch.__version__}, cuda-core {version('cuda-core')}; 2 GiB of float32"
    )
    for table in bench.against_memory, bench.from_logits, bench.few_rows:
        print(f"\n{table()}", flush=True)


if __name__ == "__main__":
    main()
