"""An evaluation for people to read: one self-contained HTML page, and a few lines for the terminal."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from eegscreen_offline.evaluation.evaluate import Evaluation
from eegscreen_offline.evaluation.plots import plots


def report(evaluation: Evaluation) -> str:
    templates = Environment(loader=PackageLoader(str(__package__), "."), autoescape=True, undefined=StrictUndefined)
    templates.filters["percent"] = percent
    return templates.get_template("report.html").render(evaluation.summary, plots=plots(evaluation.repeats))


def percent(share: float | None) -> str:
    return "n/a" if share is None else f"{share:.1%}"


def summary_text(summary: dict[str, Any]) -> str:
    models = {summary["method"]: summary, **summary["baselines"], "permuted labels": summary["permutation"]}
    columns = [(level, figure) for level in ("subject", "window") for figure in ("accuracy", "f1", "auc")]
    screenings = summary["screenings"]
    lines = [
        f"{summary['cohort']}: {summary['people']} people, {summary['folds']} folds, {summary['repeats']} repeats",
        " " * 20 + "".join(f"{' '.join(column):>18}" for column in columns),
        *(
            f"{name:20}" + "".join(f"{percent(levels[level][figure]):>18}" for level, figure in columns)
            for name, levels in models.items()
            if levels
        ),
        "The 95% interval of subject accuracy is {} to {}.".format(
            *map(percent, summary["subject"]["intervals"]["accuracy"])
        ),
        f"Conclusive: {percent(screenings['conclusive'])}, of which right: {percent(screenings['accuracy'])}.",
        *summary["audit"]["findings"],
    ]
    return "\n".join(lines)
