"""Fit the gate's weights by logistic regression, and cross-validate them by source project.

Each prompt is judged by weights that were fitted without its project, so the printed figures estimate what a
new project gets. They still flatter a little: the features were chosen on these same sets.
"""

import argparse
import json
import os
import tempfile
import zlib
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ctx_cli.text_layout import table
from ctx_runtime.search.embedding.card import installed
from ctx_runtime.search.features import FEATURES
from ctx_runtime.search.gate import THRESHOLDS, WEIGHTS_FILE, GateWeights
from ctx_runtime.store.home import user_layout
from evaluation.gate_trials import CachedEncoder, Trial, trials
from evaluation.intervals import share
from evaluation.real_sets import VARIABLE, read_set, real_sets
from evaluation.scores import HEADLINE, UNRELATED, Outcome, headline
from evaluation.scratch import ctx

Floats = NDArray[np.float64]

_FIXTURES = Path(__file__).parents[2] / "tests/fixtures/recall"
_INVENTED = ("coding-dev", "larder", "quillmark")
# Reported, and never fitted on.
_UNSEEN = "meadowvet"
_MOST_GIVEN = 3
_RIDGE = 2
_STORES = ("whole", "3", "10", "padded", "titles")


class Worth(NamedTuple):
    """How much each sort of example counts in the fit, against 1 for a wrong candidate in a whole set.

    The sets have far fewer unrelated prompts than a day's work has, and a report that is labelled
    unanswerable may well have a Memory on its topic. These were chosen by cross-validation, to keep about 98%
    of unrelated prompts silent at the normal threshold without costing the invented sets their answers.
    """

    right_real: float
    right_invented: float
    unrelated: float
    unrelated_in_small_store: float
    invented_without_answer: float
    near_miss: float
    small_store: float
    padded: float
    titles: float


WORTH = {
    "keywords": Worth(
        right_real=1.4,
        right_invented=1.02,
        unrelated=2,
        unrelated_in_small_store=10,
        invented_without_answer=2,
        near_miss=0.3,
        small_store=0.1,
        padded=0.27,
        titles=0.1,
    ),
    "model": Worth(
        right_real=0.87,
        right_invented=1,
        unrelated=3,
        unrelated_in_small_store=9,
        invented_without_answer=5,
        near_miss=0.1,
        small_store=0.13,
        padded=0.08,
        titles=0.05,
    ),
}


class Examples:
    """One row for each candidate of each trial."""

    def __init__(self, tried: Sequence[Trial], real: Collection[str], worth: Worth) -> None:
        self.trials, self.real, self._worth = tried, real, worth
        rows = [
            (trial, key, row) for trial in tried for key, row in zip(trial.ids, trial.features, strict=True)
        ]
        self.names = list(rows[0][2])
        self.x = np.array([[row[name] for name in self.names] for *_, row in rows])
        self.y = np.array([key in trial.prompt.relevant for trial, key, _ in rows])
        self.starts = np.cumsum([0, *(len(trial.ids) for trial in tried)])
        sizes = np.diff(self.starts)
        self.folds = np.repeat([self._fold(trial) for trial in tried], sizes)
        right = np.repeat(
            [worth.right_real if t.set_name in real else worth.right_invented for t in tried], sizes
        )
        self.weights = np.repeat([self._weight(trial) for trial in tried], sizes) * np.where(self.y, right, 1)

    def fit(self, without: str = _UNSEEN) -> GateWeights:
        """A feature whose weight comes out with the wrong sign is left out, so that the model is monotone."""
        used = (self.folds != without) & (self.folds != _UNSEEN)
        x, y, weights = self.x[used], self.y[used], self.weights[used]
        # Half way between the right candidates and the wrong, so that an effect shows which it resembles.
        typical = (x[y].mean(axis=0) + x[~y].mean(axis=0)) / 2
        signs = np.array([FEATURES[name][0] for name in self.names])
        kept = np.ones(len(signs), bool)
        while True:
            *fitted, bias = logistic_regression((x - typical) * kept, y, weights)
            if not (wrong := np.array(fitted) * signs < 0).any():
                break
            kept &= ~wrong
        return GateWeights(round(float(bias), 3), self._named(fitted), self._named(typical))

    def cross_validated(self) -> Floats:
        """Each candidate's probability, by weights that were fitted without its fold."""
        odds = np.zeros(len(self.y))
        for fold in set(self.folds):
            bias, weights, typical = self.fit(without=fold)
            held = self.folds == fold
            odds[held] = bias + (self.x[held] - list(typical.values())) @ list(weights.values())
        return 1 / (1 + np.exp(-odds))

    def outcomes(self, probabilities: Floats, threshold: float, name: str, store: str) -> list[Outcome]:
        found = []
        for trial, start in zip(self.trials, self.starts, strict=False):
            if (trial.set_name, trial.store) == (name, store) and trial.prompt.kind != "foreign":
                likeliest = sorted(zip(probabilities[start:], trial.ids, strict=False), reverse=True)
                given = [key for probability, key in likeliest[:_MOST_GIVEN] if probability >= threshold]
                found.append(
                    Outcome(trial.prompt.kind, frozenset(trial.prompt.relevant), (), trial.searched, given)
                )
        return found

    def _named(self, values: Sequence[float]) -> dict[str, float]:
        return {name: round(float(value), 3) for name, value in zip(self.names, values, strict=True)}

    def _fold(self, trial: Trial) -> str:
        """The source project. Prompts from outside the set's projects are dealt among them."""
        if trial.set_name not in self.real:
            return trial.set_name
        if trial.prompt.kind in (*UNRELATED, "foreign"):
            return f"outside {zlib.crc32(trial.prompt.text.encode()) % 4}"
        return trial.prompt.id.removeprefix("q-").removesuffix("-title").rpartition("-")[0]

    def _weight(self, trial: Trial) -> float:
        kind, worth, is_small = trial.prompt.kind, self._worth, trial.store.isdigit()
        by_store = {"whole": 1, "padded": worth.padded, "titles": worth.titles}
        weight = worth.small_store if is_small else by_store[trial.store]
        if kind in UNRELATED:
            return weight * (worth.unrelated_in_small_store if is_small else worth.unrelated)
        if kind == "foreign":
            return weight * (1.2 if trial.set_name in self.real else 0.4)
        if kind == "none":
            return weight * worth.invented_without_answer
        return weight * (1 if trial.prompt.relevant else worth.near_miss)


def logistic_regression(x: Floats, y: NDArray[np.bool_], weights: Floats) -> Floats:
    """The coefficients and then the intercept, by Newton's method, with a ridge on standardised columns."""
    ridge = np.append(_RIDGE * x.var(axis=0), 0) + 1e-6
    x = np.column_stack([x, np.ones(len(x))])
    fitted = np.zeros(x.shape[1])
    for _ in range(12):
        p = 1 / (1 + np.exp(-x @ fitted))
        slope = x.T @ (weights * (y - p)) - ridge * fitted
        fitted += np.linalg.solve((x.T * (weights * p * (1 - p))) @ x + np.diag(ridge), slope)
    return fitted


def report(examples: Examples, probabilities: Floats) -> str:
    rows: list[Sequence[object]] = [("set", "store", "gate", *HEADLINE)]
    names = list(dict.fromkeys(trial.set_name for trial in examples.trials))
    groups = {"real": list(examples.real), "invented": [name for name in names if name not in examples.real]}
    cases = [(name, [name], "whole", "normal") for name in names]
    cases += [(label, sets, "whole", gate) for label, sets in groups.items() for gate in THRESHOLDS]
    cases += [(label, sets, store, "normal") for label, sets in groups.items() for store in _STORES[1:]]
    for label, sets, store, gate in cases:
        if outcomes := [
            o for name in sets for o in examples.outcomes(probabilities, THRESHOLDS[gate], name, store)
        ]:
            rows.append((label, store, gate, *headline(outcomes)))
    return f"{table(rows)}\n\n{_calibration(examples, probabilities)}"


def _calibration(examples: Examples, probabilities: Floats) -> str:
    whole = [trial.store == "whole" and trial.prompt.kind != "foreign" for trial in examples.trials]
    counted = np.repeat(whole, np.diff(examples.starts))
    rows = [("probability", "candidates that were right")]
    for low, high in ((0, 0.08), (0.08, 0.2), (0.2, 0.5), (0.5, 0.8), (0.8, 1)):
        right = examples.y[counted & (probabilities > low) & (probabilities <= high)]
        rows.append((f"{low} to {high}", share(int(right.sum()), len(right))))
    return table(rows)


def _encoder(folder: Path, model: str | None) -> CachedEncoder:
    """The model is installed into a home inside the folder, unless it is there from an earlier run."""
    os.environ["CTX_HOME"] = str(folder / "home")
    if model or not installed():
        ctx(str(folder), "model", "install", *filter(None, [model]))
        if user_layout().initialized:
            ctx(user_layout().root, "runtime", "stop")
    return CachedEncoder(installed(), folder)


def write(weights: Mapping[str, GateWeights], file: Path) -> None:
    content = {evidence: fitted._asdict() for evidence, fitted in weights.items()}
    file.write_text(json.dumps(content, indent=2) + "\n", newline="\n")


def main() -> None:
    parser = argparse.ArgumentParser("scripts/fit-gate", description=__doc__)
    parser.add_argument("sets", nargs="?", help=f"the folder of the real sets; by default ${VARIABLE}")
    parser.add_argument("--cache", metavar="FOLDER", help="keep the model and the vectors there between runs")
    parser.add_argument("--model", metavar="NAME|FOLDER", help="an embedding model other than the default")
    parser.add_argument("--write", action="store_true", help=f"replace {WEIGHTS_FILE.name} with the result")
    options = parser.parse_args()
    real = real_sets(options.sets)
    invented = {name: read_set(_FIXTURES / f"{name}.json") for name in (*_INVENTED, _UNSEEN)}
    with tempfile.TemporaryDirectory(prefix="ctx-fit-") as scratch:
        (folder := Path(options.cache or scratch)).mkdir(parents=True, exist_ok=True)
        encoder, weights = _encoder(folder, options.model), {}
        for evidence, used in (("keywords", None), ("model", encoder)):
            examples = Examples(list(trials(real, invented, used)), real, WORTH[evidence])
            weights[evidence] = examples.fit()
            figures = report(examples, examples.cross_validated())
            print(f"{evidence}: {weights[evidence].weights}\n\n{figures}\n", flush=True)
        encoder.save()
    if options.write:
        write(weights, WEIGHTS_FILE)


if __name__ == "__main__":
    main()
