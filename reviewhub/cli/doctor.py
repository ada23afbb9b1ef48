"""`doctor`."""

import json
import os
import signal
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from reviewhub.cli.installation import installation
from reviewhub.formats.diagnosis import Check

if TYPE_CHECKING:
    from reviewhub.models import Workspace

CAP_CENTS = 25
COLOURS = {"ok": "green", "warning": "yellow", "failed": "red", "skipped": None}


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
@click.option("--scope", "scope_ids", multiple=True, help="Inspect only this scope ID's consumers.")
@click.option("--live", is_flag=True, help="Instead, try every provider call on scratch objects.")
@click.option("--workspace", help="With --live: the workspace's name, if there are several.")
@click.option("--model", help="With --live: the model. The default is the workspace's first.")
@click.option(
    "--dream/--no-dream",
    default=None,
    help="With --live: try a dream, whose cost has no cap. Off by default with --yes.",
)
@click.option("--yes", is_flag=True, help="With --live: accept the cost without being asked.")
def doctor(
    as_json: bool,
    scope_ids: tuple[str, ...],
    live: bool,
    workspace: str | None,
    model: str | None,
    dream: bool | None,
    yes: bool,
) -> None:
    """Check the installation, and say how to fix what is wrong."""
    if scope_ids if live else (workspace or model or dream is not None or yes):
        raise click.UsageError(
            "--workspace, --model, --dream and --yes need --live, and --scope excludes it."
        )
    checks: list[Check] = []

    def report(check: Check) -> None:
        checks.append(check)
        if not as_json:
            _show(check)

    if live:
        dreaming = not yes if dream is None else dream
        with installation():
            _try_live(_workspace(workspace), model, report, dreaming=dreaming, agreed=yes)
    else:
        for check in _check_up(scope_ids):
            report(check)
    counts = Counter[str](check.state for check in checks)
    if as_json:
        document = {"ok": not counts["failed"], "checks": [asdict(check) for check in checks]}
        click.echo(json.dumps(document, indent=2))
    else:
        click.echo("\n" + ", ".join(f"{counts[state]} {state}" for state in COLOURS) + ".")
    sys.exit(1 if counts["failed"] else 0)


def _show(check: Check) -> None:
    state = click.style(f"{check.state:8}", fg=COLOURS[check.state])
    line = ": ".join(filter(None, [check.name, check.detail]))
    # Names and messages come from users and the provider, and must not steer the terminal.
    click.echo(f"{state} {''.join(each if each.isprintable() else ' ' for each in line)}")
    if check.fix:
        click.echo(f"{'':8} Fix: {check.fix}")


def _check_up(scope_ids: tuple[str, ...]) -> Iterator[Check]:
    """Not through `installation`, which stops at the first thing that is wrong."""
    import django

    os.umask(0o077)
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "reviewhub.settings")
    os.environ.setdefault("PGCONNECT_TIMEOUT", "10")
    os.environ["REVIEWHUB_DIAGNOSING"] = "1"
    try:
        django.setup()
    except Exception as error:
        fix = "Correct the variable. Nothing else can be checked until the settings load."
        yield Check("Settings", "failed", str(error), fix)
        return
    finally:
        del os.environ["REVIEWHUB_DIAGNOSING"]
    from reviewhub.jobs.doctor.checkup import check_up
    from reviewhub.jobs.metering import waiting_for_turns

    with waiting_for_turns():
        yield from check_up(scope_ids)


def _workspace(name: str | None) -> "Workspace":
    from reviewhub.models import Workspace

    known = {each.name: each for each in Workspace.objects.order_by("name")}
    remote = [each for each in known.values() if not each.is_local]
    if name in known:
        return known[name]
    if name is None and len(remote) == 1:
        return remote[0]
    if name is None and not remote:
        raise click.ClickException(
            "There is no Anthropic workspace. A site admin adds one on the Workspaces page. "
            "To rehearse at no cost, pass --workspace Local."
        )
    raise click.ClickException(f"Pass --workspace with one of: {', '.join(known) or 'none yet'}.")


def _try_live(
    workspace: "Workspace",
    model: str | None,
    report: Callable[[Check], None],
    *,
    dreaming: bool,
    agreed: bool,
) -> None:
    from reviewhub.jobs.catalog import check_key
    from reviewhub.jobs.connections import provider_for
    from reviewhub.jobs.metering import waiting_for_turns
    from reviewhub.provider.trial.run import run_trial
    from reviewhub.provider.trial.scratch import Scratch

    model = model or workspace.allowed_models[0]
    if model not in workspace.allowed_models:
        allowed = ", ".join(workspace.allowed_models)
        raise click.ClickException(f"This workspace allows only these models: {allowed}.")
    click.echo(_offer(workspace, model, dreaming=dreaming), err=True)
    if not agreed:
        click.confirm("Go on?", abort=True, err=True)
    with waiting_for_turns():
        check_key(workspace)
    scratch = Scratch(provider_for(workspace), model, CAP_CENTS, dreaming)
    click.echo(f"The scratch objects are named {scratch.name}.\n", err=True)
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with waiting_for_turns():
            run_trial(scratch, report)
    finally:
        signal.signal(signal.SIGTERM, before)


def _offer(workspace: "Workspace", model: str, *, dreaming: bool) -> str:
    work = (
        f"In the workspace {workspace.name}, this makes and then removes two stores, two agents, "
        f"an environment and two sessions, and sends three short messages to {model}. "
        "None of your records is sent."
    )
    if workspace.is_local:
        return f"{work}\nCost: none. Local proves nothing about Anthropic's service."
    cost = (
        f"Cost: each session is capped at {CAP_CENTS} US cents at list price, and can overshoot "
        "by one model request."
    )
    dream = (
        " One dream is started and cancelled at once. A dream cannot be capped, and is billed for "
        "the tokens that it uses; --no-dream leaves it out."
    )
    return f"{work}\n{cost}{dream if dreaming else ''}"
