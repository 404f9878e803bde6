"""The command that turns people's responses into thresholds."""

from argparse import Namespace
from typing import Any

import natim
from natim._cli.arguments import add_command, add_plot, number, positive
from natim._cli.gallery import Strip
from natim._cli.runner import Outcome, run_files
from natim._cli.sources import Source
from natim._cli.trials import GROUPS, read_trials

_FORMATS = {
    "group": "12", "delta": "6.3g", "trials": "d", "unanswered": "d", "threshold": ".4g",
    "stderr": "8.2g", "low": "8.4g", "high": "8.4g", "status": "",
}  # fmt: skip
_MOST_STRIPS = 12


def register(commands: Any) -> None:
    summary = "fit thresholds to CSV files of same/different trials"
    parser = add_command(commands, "thresholds", _run, summary, gamma=None)
    add = parser.add_argument
    add("--increment", default="increment", metavar="COLUMN", help="0 for an identical pair")
    add("--response", default="response", metavar="COLUMN", help="different or same, or 1 or 0")
    add(
        "--by",
        type=lambda text: [name for name in text.split(",") if name.strip()],
        metavar="A,B",
        help=f"columns that divide the trials (default: any of {','.join(GROUPS)})",
    )
    add("--criterion", type=positive, default=1.5, help="the d' at threshold (default: 1.5)")
    add("--seed", type=number(int, 0), default=0, help="for the bootstrap (default: 0)")
    add_plot(parser, "the psychometric and threshold curves")


def _run(args: Namespace) -> bool:
    return run_files(_thresholds, args, _FORMATS, suffixes=(".csv", ".tsv"))


def _thresholds(args: Namespace, source: Source) -> Outcome:
    outcome = Outcome()
    curves: dict[str, dict[Any, Any]] = {}
    for trials in read_trials(source.path, args.increment, args.response, args.by):
        labels = trials.labels.values()
        group = " / ".join(label for label in labels if isinstance(label, str))
        delta = next((label for label in labels if isinstance(label, float)), None)
        try:
            if not trials.answers:
                raise ValueError("no trial has an answer")
            fit = natim.fit_threshold(
                trials.increments, trials.answers, criterion=args.criterion, rng=args.seed
            )
        except ValueError as error:
            named = "".join(f"{name} {label}: " for name, label in trials.labels.items())
            outcome.problems.append(f"{named}{error}")
            continue
        outcome.rows.append(
            {"group": group or None, "delta": delta}
            | {"trials": len(trials.answers), "unanswered": trials.unanswered}
            | {"threshold": fit.threshold, "stderr": fit.stderr}
            | {"low": fit.interval[0], "high": fit.interval[1]}
            | {"status": fit.status, "criterion": fit.criterion}
        )
        curves.setdefault(group, {})[delta] = fit
    if args.plot:
        for group, fits in list(curves.items())[:_MOST_STRIPS]:
            panels = [("psychometric", fits), ("thresholds", fits)]
            one = [("psychometric", *fits.values())]
            outcome.strips.append(Strip(f"{source.name} {group}", one if None in fits else panels))
    return outcome
