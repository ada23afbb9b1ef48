"""`python -m chaos`: prints one JSON document, and exits 1 on a miss. See docs/chaos.md."""

import json
import shutil
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import click

from chaos.plan import Fault, Mode, Plan, Sabotage, Target
from chaos.run import run

# Operations and faults.
FULL = {Mode.SEPARATE: (10_000, 1_000), Mode.EMBEDDED: (2_000, 300)}
SHORT = (300, 100)


def _plan(mode: Mode, seed: int, *, short: bool) -> Plan:
    if short:
        # A busy machine is slow, and that must not decide the verdict.
        return Plan(mode, seed, *SHORT, seconds=900, patience=300, every_boundary=False, lease=4)
    return Plan(
        mode,
        seed,
        *FULL[mode],
        seconds=1800,
        patience=60,
        every_boundary=True,
        lease=4,
        largest_batch=48,
    )


def _choice(options: Any) -> click.Choice[Any]:
    return click.Choice([each.value for each in options])


@click.command()
@click.option("--short", is_flag=True, help="The run that CI makes.")
@click.option("--mode", type=_choice(Mode), help="By default both, side by side.")
@click.option("--seed", default=1, show_default=True)
@click.option("--operations", type=click.IntRange(10), help="Go on until there are this many.")
@click.option("--faults", type=click.IntRange(1), help="Go on until this many have fired.")
@click.option("--seconds", type=click.IntRange(1), help="Give up on those counts after this long.")
@click.option("--patience", type=click.IntRange(1), help="Seconds to settle in after the faults.")
@click.option("--lease", type=click.IntRange(2), help="Seconds. Raise it on a slow machine.")
@click.option("--only", type=_choice(Fault), multiple=True, help="Only these kinds of fault.")
@click.option("--target", type=_choice(Target), help="Only this sort of provider request.")
@click.option("--sabotage", type=_choice(Sabotage), help="Break the product, so the run must fail.")
@click.option("--keep", is_flag=True, help="Keep the run's folder even if it passes.")
def main(
    short: bool,
    mode: str | None,
    seed: int,
    only: tuple[str, ...],
    target: str | None,
    sabotage: str | None,
    keep: bool,
    **sizes: Any,
) -> None:
    """Work ReviewHub under injected faults, then check its side and the provider's."""
    chosen = {name: size for name, size in sizes.items() if size}
    chosen |= {"only": tuple(map(Fault, only)), "sabotage": sabotage and Sabotage(sabotage)}
    if target:
        chosen["targets"] = (Target(target),)
    if only and Fault.KILL_AT_BOUNDARY not in only:
        chosen["every_boundary"] = False
    modes = [Mode(mode)] if mode else list(Mode)
    plans = [replace(_plan(each, seed, short=short), **chosen) for each in modes]
    if not all(plan.kinds for plan in plans):
        raise click.UsageError("Embedded mode has none of those faults. Add --mode separate.")
    folder = Path(tempfile.mkdtemp(prefix="reviewhub-chaos-"))
    click.echo(f"Logs and data are in {folder}", err=True)
    # A process each, because the settings are read once, from the environment.
    with ProcessPoolExecutor(len(plans), get_context("spawn"), max_tasks_per_child=1) as pool:
        runs = {plan.mode: pool.submit(run, plan, folder / plan.mode) for plan in plans}
        reports = {name: each.result() for name, each in runs.items()}
    ok = all(report["ok"] for report in reports.values())
    click.echo(json.dumps({"ok": ok, "seed": seed, **reports}, indent=2))
    if ok and not keep:
        shutil.rmtree(folder)
    sys.exit(0 if ok else 1)


if __name__ == "__main__":
    main()
