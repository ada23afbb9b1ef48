"""The files that commands write for the user."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

import click


@contextmanager
def new_file(path: Path) -> Iterator[BinaryIO]:
    """Replaces nothing, and is deleted unless the block ends well."""
    try:
        file = path.open("x+b")
    except FileExistsError:
        raise click.ClickException(f"{path} exists, and this command replaces nothing.") from None
    with ExitStack() as unless_finished:
        unless_finished.callback(path.unlink)
        with file:
            yield file
        unless_finished.pop_all()
