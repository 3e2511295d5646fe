"""The coverage and error of every prior and likelihood at fixed truths, as Markdown tables.

    python benchmarks/honesty.py [WORD ...]

With words, such as `grid`, `horseshoe` or `tiny`, only the cells that have them all are run. The
exit status is 1 if a cell falls short and is not among the limits that the manual explains.
"""

import itertools
import sys
from pathlib import Path

from scipy import stats

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from fixed_truths import CASES, MIN_COVERAGE, Truth, measure, tiny

MODELS = {  # the settings, and the number of runs
    "default": ({}, 400),
    "flat": ({"prior": "flat"}, 400),
    "normal": ({"prior": "normal"}, 400),
    "laplace": ({"prior": "laplace"}, 40),
    "elastic_net": ({"prior": "elastic_net"}, 40),
    "horseshoe": ({"prior": "horseshoe"}, 40),
    "gp": ({"prior": "gp"}, 20),
    "student_t": ({"likelihood": "student_t"}, 40),
    "huber": ({"likelihood": "huber"}, 40),
}
ONE_STRENGTH = ("normal", "laplace", "elastic_net")
LIMITS = {
    *itertools.product(["lone_effect", "lone_effect_wide", "levels_among_noise"], ONE_STRENGTH),
    *itertools.product(["confounded", "panel"], [*ONE_STRENGTH, "horseshoe"]),
    ("levels_among_noise", "horseshoe"),
    *itertools.product(["bad_leverage"], MODELS.keys() - {"student_t", "huber"}),
}
SHAPES = [(40, 12, 8), (200, 40, 40), (1000, 100, 50), (50, 100, 12)]  # rows, columns and levels
MAX_ERROR_RATIO = 1.02


def cell(case, model):
    """The cell's text, and whether its silent misses pass 15% by more than chance."""
    settings, runs = MODELS[model]
    found = measure(case, max(runs, 200) if case is tiny else runs, **settings)
    if not (runs := found.runs):
        return "refused", False
    is_short = stats.binom.sf(found.silent * runs - 1, runs, 1 - MIN_COVERAGE) < 0.05
    is_warned = 1 - found.coverage - found.silent > 0.05
    text = f"{found.coverage:.0%}{', warns' * bool(is_warned)} ({found.error:.2g})"
    return f"**{text}**" if found.silent > 1 - MIN_COVERAGE else text, is_short


def cases(words):
    print(f"| Case | {' | '.join(MODELS)} |\n" + "|---" * (len(MODELS) + 1) + "|")
    for case in CASES:
        chosen = [model for model in MODELS if set(words) <= {case.__name__, model}]
        cells = {model: cell(case, model) for model in chosen}
        if cells:
            texts = [cells.get(model, [""])[0] for model in MODELS]
            print(f"| {case.__name__.replace('_', ' ')} | {' | '.join(texts)} |", flush=True)
        for model, (_, is_short) in cells.items():
            if is_short and (case.__name__, model) not in LIMITS:
                yield f"{case.__name__} under {model}"


def grid():
    print("\n| Truth | Rows x columns | Levels | Ridge covers | The default covers | Error ratio |")
    print("|---" * 6 + "|")
    for kind, (rows, columns, many) in itertools.product(["sparse", "mixed", "dense"], SHAPES):
        for levels in (0, many):
            runs = 1000 if kind == "dense" and rows < 1000 else 200
            ridge, default = Truth(kind, rows, columns, levels).compare(runs)
            ratio, name = default[1] / ridge[1], f"{kind} | {rows:,} x {columns} | {levels}"
            print(f"| {name} | {ridge[0]:.0%} | {default[0]:.0%} | {ratio:.3f} |", flush=True)
            if default[0] < MIN_COVERAGE or (kind == "dense" and ratio > MAX_ERROR_RATIO):
                yield name


def main(words):
    short = [] if words == ["grid"] else list(cases(words))
    short += grid() if words in ([], ["grid"]) else []
    if short:
        sys.exit(f"Short of the target: {'; '.join(short)}")


if __name__ == "__main__":
    main(sys.argv[1:])
