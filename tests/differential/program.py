"""A generated program, as text with parts that can be left out, and the buffers that every program runs on."""

import random
from dataclasses import dataclass, replace

import numpy as np

ITEMS, GROUP = 16, 8
# The bytes that each work-item owns in `out`, and in each of `in`, `data` and `more`.
OUT_BYTES, DATA_BYTES = 1024, 128


class Unfit(Exception):
    """A generated program has no known result, or is not worth running."""


def buffers(seed):
    """`out`, `in`, `data` and `more`. Words at the edges of their range are common."""
    rng = random.Random(seed)
    edges = [0, 0, 1, 2, 0x7F, 0x80, 0xFF, 0x8000, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF, 0xFFFFFFFF]

    def words():
        return [
            rng.choice(edges) if rng.random() < 0.3 else rng.getrandbits(32) for _ in range(ITEMS * DATA_BYTES // 4)
        ]

    return [np.zeros(ITEMS * OUT_BYTES // 4, np.uint32), *[np.array(words(), np.uint32) for _ in range(3)]]


@dataclass(eq=False)
class Removable:
    """The program stays well defined with `stand_in` in place of these parts."""

    parts: list
    stand_in: str = ""


def _render(parts, removed):
    for part in parts:
        if isinstance(part, str):
            yield part
        elif part not in removed:
            yield from _render(part.parts, removed)
        elif part.stand_in:
            yield part.stand_in


def _removable(parts, removed):
    for part in parts:
        if isinstance(part, Removable) and part not in removed:
            yield part
            yield from _removable(part.parts, removed)


@dataclass(frozen=True)
class Program:
    """Its kernel is `k{seed}(out, in, data, more)`. Only programs with one `language` and `compiler` share a module."""

    seed: int
    language: str
    parts: list
    # Of OpenCL C: the clang release, the optimisation level, and any further flags.
    compiler: tuple = ()
    removed: frozenset = frozenset()

    @property
    def text(self):
        return "\n".join(_render(self.parts, self.removed)) + "\n"

    def shrink(self, fails):
        """A smaller program of which `fails` is still true."""
        best = self
        step = len(list(_removable(self.parts, self.removed)))
        while step > 1:
            step = (step + 1) // 2
            candidates = list(_removable(best.parts, best.removed))[::-1]
            for start in range(0, len(candidates), step):
                trial = replace(best, removed=best.removed.union(candidates[start : start + step]))
                if trial.text != best.text and fails(trial):
                    best = trial
        return best
