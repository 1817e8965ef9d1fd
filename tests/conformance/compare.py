"""Runs random scripts on Apache Beam and on Tidemark, and compares every field of every pane."""

from __future__ import annotations

import argparse
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from differences import RULES, difference_met_by
from engines import Answer, ask_beam, ask_tidemark
from generate import generate
from script import Script

RECORDED = Path(__file__).parent / "recorded"
RECORDED_COUNT = 500
DISAGREEMENTS_SHOWN = 5


@dataclass(frozen=True)
class Trial:
    script: Script
    beam: Answer
    tidemark: Answer

    @property
    def agrees(self) -> bool:
        return self.beam.agrees_with(self.tidemark)


def run(scripts: list[Script], program: Path, cache: Path) -> list[Trial]:
    texts = [script.to_json() for script in scripts]
    beam = dict(zip(texts, ask_beam(texts, cache), strict=True))
    # What Tidemark is likely to refuse runs alone, only so that the rest can share one process.
    alone = [[text] for text in texts if beam[text].outcome == "refused"]
    together = [text for text in texts if beam[text].outcome != "refused"]
    tidemark: dict[str, Answer] = {}
    for batch in filter(None, [together, *alone]):
        tidemark.update(zip(batch, ask_tidemark(batch, program), strict=True))
    return [Trial(script, beam[text], tidemark[text]) for script, text in zip(scripts, texts, strict=True)]


def show_disagreement(trial: Trial) -> None:
    print(f"\n{trial.script.to_json()}")
    for name, own, other in (("Beam", trial.beam, trial.tidemark), ("Tidemark", trial.tidemark, trial.beam)):
        if own.outcome != "panes":
            print(f"  {name} {own.outcome}: {own.reason}")
        for pane in (Counter(own.panes) - Counter(other.panes)).elements():
            print(f"  only {name:8} {pane}")


def report(trials: list[Trial]) -> bool:
    """Prints the figures, and returns whether all is well."""
    compared = [trial for trial in trials if difference_met_by(trial.script) is None]
    outcomes = Counter(trial.beam.outcome for trial in compared if trial.agrees)
    panes = sum(len(trial.beam.panes) for trial in compared if trial.agrees)
    # Whatever Beam does with a script that is set apart, Tidemark must not fail on it.
    wrong = [
        trial
        for trial in trials
        if trial.tidemark.outcome == "failed" or not (trial.agrees or difference_met_by(trial.script))
    ]
    print(f"{outcomes['panes']:6} agree in every field of their {panes} panes")
    print(f"{outcomes['refused']:6} are refused by both")
    print(f"{len(wrong):6} disagree")
    print(f"{len(trials) - len(compared):6} are set apart:")
    for rule in RULES:
        apart = [trial for trial in trials if difference_met_by(trial.script) == rule]
        print(f"{len(apart):10} {rule} ({sum(not trial.agrees for trial in apart)} differ)")
    for trial in sorted(wrong, key=lambda each: len(each.script.to_json()))[:DISAGREEMENTS_SHOWN]:
        show_disagreement(trial)
    return not wrong


def record(trials: list[Trial]) -> None:
    """Keeps the first scripts that are not set apart, with Beam's answers, for the tests that lack Java."""
    kept = [trial for trial in trials if difference_met_by(trial.script) is None][:RECORDED_COUNT]
    RECORDED.mkdir(exist_ok=True)
    (RECORDED / "scripts.yaml").write_text("".join(f"--- {trial.script.to_json()}\n" for trial in kept))
    answers = (" ".join((trial.script.name, trial.beam.outcome, *trial.beam.panes)) for trial in kept)
    (RECORDED / "beam.txt").write_text("".join(f"{answer}\n" for answer in answers))


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/conformance", description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="default: %(default)s")
    parser.add_argument("--count", type=int, default=7000, help="scripts to generate; default: %(default)s")
    parser.add_argument("--program", type=Path, required=True, help="default: a fresh release build")
    parser.add_argument(
        "--cache", type=Path, required=True, help="keeps Beam's answers; default: build/conformance"
    )
    parser.add_argument(
        "--record", action="store_true", help="replace the answers that the ordinary tests use"
    )
    arguments = parser.parse_args()
    if arguments.count < (2 * RECORDED_COUNT if arguments.record else 1):
        parser.error(f"--count must be positive, and at least {2 * RECORDED_COUNT} with --record")

    scripts = [generate(arguments.seed, number) for number in range(arguments.count)]
    trials = run(scripts, arguments.program, arguments.cache)
    if arguments.record:
        record(trials)
    print(f"Seed {arguments.seed}, {len(trials)} scripts:")
    return 0 if report(trials) else 1


if __name__ == "__main__":
    sys.exit(main())
