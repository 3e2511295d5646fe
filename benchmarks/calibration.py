"""Simulation-based calibration of every prior, likelihood and sampler, as a Markdown table.

    python benchmarks/calibration.py [WORD ...]

With words, such as `gibbs wide` or `dropped`, only the cases that have them all are run. The
exit status is 1 if a right case fails, or if one that was broken on purpose passes.
"""

import sys
from contextlib import nullcontext
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.calibration import ALARM, PRIORS, SHAPES, Linear, Process, calibrate, dropped

FORMS = [(prior, form) for form in ("tau", "scale", "penalty") for prior in PRIORS]
FORMS.append(("horseshoe", "tau"))
ROBUST = [  # with the shapes under Student's t and under Huber
    ("laplace", "tau", "tall", "wide"),
    ("normal", "penalty", "tall", "wide"),
    ("elastic", "scale", "wide", "tall"),
    ("horseshoe", "tau", "wide", "tall"),
]
SAMPLERS = {
    "normal": ["conjugate", "gibbs", "nuts"],
    "laplace": ["gibbs", "nuts"],
    "elastic": ["nuts"],
    "horseshoe": ["gibbs", "nuts"],
}


def cases():
    """Each case, its number of replications, and the term that is dropped, if any."""
    for prior, form in FORMS:
        for method in SAMPLERS[prior]:
            for shape in SHAPES:
                cheap = method == "conjugate" or (method, shape) == ("nuts", "tall")
                yield Linear(prior, form, "normal", method, shape), 200 if cheap else 100, None
    for prior, form, *shapes in ROBUST:
        for likelihood, shape in zip(["student_t", "huber"], shapes, strict=True):
            fits = 100 if shape == "tall" else 50
            yield Linear(prior, form, likelihood, "nuts", shape), fits, None
    yield Linear("laplace", "tau", "normal", "nuts", "tall", "stated"), 100, None
    yield Linear("normal", "tau", "normal", "conjugate", "wide", "none"), 200, None
    yield Linear("laplace", "tau", "normal", "gibbs", "tall", "none"), 100, None
    for shape in SHAPES:
        yield Linear("normal", "default", "normal", "conjugate", shape), 400, None
        yield Linear("laplace", "default", "normal", "nuts", shape), 100, None
        for method in SAMPLERS["horseshoe"]:
            fits = 50 if shape == "tall" else 25
            yield Linear("horseshoe", "default", "normal", method, shape), fits, None
        yield Linear("laplace", "default", "student_t", "nuts", shape), 50, None
    yield Process("matern"), 100, None
    yield Process("rbf+linear"), 50, None
    for term in ("constant", "jacobian"):
        yield Linear("laplace", "tau", "normal", "nuts", "tall"), 100, term
    yield Linear("laplace", "tau", "normal", "gibbs", "tall"), 100, "jacobian"
    yield Process("matern"), 50, "jacobian"


def main(words):
    print("| Case | Fits | p | Worst quantity | In 90% | Diverged | Warned |\n" + "|---" * 7 + "|")
    wrong = []
    for case, fits, term in cases():
        name = case.name + (f", {term} dropped" if term else "")
        if not set(words) <= set(name.replace(",", "").split()):
            continue
        with dropped(term) if term else nullcontext():
            found = calibrate(case, fits)
        warned = found.warned if "default" in case else ""  # a short run warns of being short
        cells = [name, fits, f"{found.p_value:.2g}", found.worst, f"{found.coverage:.1%}"]
        print("|", " | ".join(map(str, [*cells, found.diverged, warned])), "|", flush=True)
        if (found.p_value < ALARM) != bool(term):
            wrong.append(name)
    if wrong:
        sys.exit(f"Not as expected: {'; '.join(wrong)}")


if __name__ == "__main__":
    main(sys.argv[1:])
