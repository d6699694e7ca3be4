"""The commands that work on recordings."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from eegscreen.cli import options
from eegscreen.cli.words import one_line, outcome_line
from eegscreen.errors import EegscreenError

if TYPE_CHECKING:
    from eegscreen.config import Config
    from eegscreen.model import Model
    from eegscreen.record import Record

app = typer.Typer()


@app.command()
def score(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...")],
    as_json: options.Json = False,
    report: Annotated[Path | None, typer.Option(metavar="DIR", help="Write a page for each file here.")] = None,
    model: options.ModelName = None,
    site: options.SiteFile = None,
    backend: options.BackendName = None,
    eyes: options.EyeState = None,
    headset: options.Headset = None,
    montage: options.MontageFile = None,
    unit: options.Unit = None,
    condition: options.ConditionMarkers = None,
    until: options.Until = None,
    config: options.ConfigFile = None,
) -> None:
    """Screen recordings, as the engine would live. The exit status is 1 if any could not be read."""
    import orjson

    from eegscreen.config import load_config
    from eegscreen.messages import NOTICE, SCHEMA
    from eegscreen.model import Model

    reading = {"headset": headset, "montage": montage, "unit": unit, "condition": condition, "until": until}
    settings = load_config(config, model=model, site=site, backend=backend, eyes=eyes, **reading)
    if report:
        from eegscreen.report.page import add_report

        report.mkdir(mode=0o700, parents=True, exist_ok=True)
    failed = False
    for file, result in _screen_each(files, Model.open(settings.model, settings.site, settings.backend), settings):
        if isinstance(result, str):
            failed = True
            typer.echo(f"Error: {result}", err=True)
            if as_json:
                typer.echo(orjson.dumps({"schema": SCHEMA, "file": one_line(file), "error": result}))
            continue
        decision = result["decision"]
        page = one_line(add_report(result, report, one_line(file.stem))) if report else None
        if as_json:
            typer.echo(orjson.dumps({**decision, "file": one_line(file), **({"report": page} if page else {})}))
        else:
            lines = [f"{one_line(file)}: {outcome_line(decision)}", decision["advice"], page and f"Report: {page}"]
            typer.echo("\n  ".join(filter(None, lines)))
    if not as_json:
        typer.echo(NOTICE)
    raise typer.Exit(failed)


@app.command()
def calibrate(
    out: Annotated[Path, typer.Option(metavar="PROFILE", help="The site profile to write.")],
    files: Annotated[list[Path] | None, typer.Argument(metavar="FILE...", help="One for each healthy person.")] = None,
    from_journal: Annotated[bool, typer.Option("--from-journal", help="Use the live reference screenings.")] = False,
    since: options.Since = None,
    specificity: Annotated[float, typer.Option(help="The share of healthy people not to be called positive.")] = 0.9,
    model: options.ModelName = None,
    eyes: options.EyeState = None,
    headset: options.Headset = None,
    montage: options.MontageFile = None,
    unit: options.Unit = None,
    condition: options.ConditionMarkers = None,
    until: options.Until = None,
    state_dir: options.StateDir = None,
    config: options.ConfigFile = None,
) -> None:
    """Make a site profile from 7 or more healthy people, recorded on one set-up."""
    from eegscreen.calibration import Volunteers
    from eegscreen.cli.journal import opened_journal
    from eegscreen.config import load_config
    from eegscreen.model import Model
    from eegscreen.moments import parse_moment
    from eegscreen.screening.site import Reference
    from eegscreen.site_file import write_site

    reading = {"headset": headset, "montage": montage, "unit": unit, "condition": condition, "until": until}
    settings = load_config(config, model=model, eyes=eyes, state_dir=state_dir, **reading)
    opened, volunteers = Model.open(settings.model, backend="cpu"), Volunteers()
    if from_journal:
        with opened_journal(config, state_dir) as journal:
            volunteers = Volunteers.of_journal(journal.references(opened.bundle.digest, parse_moment(since)))
    for file, result in _screen_each(files or [], opened, settings, reference=True):
        if isinstance(result, str) or not result["reference"]:
            why = result if isinstance(result, str) else result["decision"]["advice"]
        else:
            repeated = volunteers.add(one_line(file), Reference.model_validate(result["reference"]))
            why = repeated and f"It repeats the signal of {repeated}."
        if why:
            typer.echo(f"Left out {one_line(file)}. {why}", err=True)
    profile = volunteers.profile(opened.bundle, specificity)
    write_site(out, profile)
    typer.echo(
        f"Wrote {out} from {profile.people} people, for a specificity of {specificity:.0%}. Use it with --site. "
        "Calibration sets specificity only: the sensitivity at this site is unknown."
    )


@app.command()
def replay(
    file: Path,
    speed: Annotated[float, typer.Option(help="Up to 16 times real time.")] = 1,
    name: Annotated[str | None, typer.Option(help="The outlet's name. By default, the file's.")] = None,
    wait: Annotated[float, typer.Option(min=0, help="Seconds to wait for a consumer before playing anyway.")] = 30,
    markers: Annotated[bool, typer.Option("--markers", help="Send the events too, as `NAME markers`.")] = False,
    lsl_scope: options.LslScope = None,
    config: options.ConfigFile = None,
) -> None:
    """Play a recording as an LSL outlet, with its channels as the file declares them."""
    import threading
    from dataclasses import replace
    from hashlib import sha256

    from eegscreen.config import load_config
    from eegscreen.sources.files import read_recording
    from eegscreen.sources.lsl.scope import set_scope

    set_scope(load_config(config, lsl_scope=lsl_scope).lsl_scope == "lan")
    from eegscreen.sources.lsl.sender import play

    recording = read_recording(file)
    description = replace(recording.description, name=one_line(name or file.stem))
    typer.echo(f"Offering {description.name!r}: {len(description.channels)} channels at {description.rate_hz:g} Hz.")
    source_id = f"replay-{sha256(bytes(file.resolve())).hexdigest()[:12]}"
    play(replace(recording, description=description), source_id, threading.Event(), speed, wait, markers)


def _screen_each(
    files: list[Path], model: "Model", settings: "Config", reference: bool = False
) -> Iterator[tuple[Path, "Record | str"]]:
    """Each file's record, or why it has none. One bad file does not stop the rest."""
    from eegscreen.record import Start
    from eegscreen.scoring import screen_recording
    from eegscreen.sources.files import read_recording

    setup, condition, eyes = settings.setup(), settings.restriction(), model.bundle.eyes(settings.eyes)
    for file in files:
        name = one_line(file.name)
        try:
            start = Start(name, "file", eyes, reference=reference, source={"name": name})
            yield file, screen_recording(model, read_recording(file), start, setup, condition)
        except EegscreenError as error:
            why = one_line(error)
            yield file, why if name in why else f"{name}: {why}"
