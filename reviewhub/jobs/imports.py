"""Previews or imports an uploaded file."""

from functools import partial
from pathlib import Path

from reviewhub.actions.import_rows import end_import, note_reading, note_rows
from reviewhub.actions.operations import Later, LeaseLost, Stop, leased_change
from reviewhub.jobs.importing import Importer
from reviewhub.models import Operation
from reviewhub.models.imports import Import
from reviewhub.queries.actors import User
from reviewhub.queries.batches import batched
from reviewhub.queries.installation import files, import_file, import_folder
from reviewhub.queries.refusals import Forbidden, NotVisible, Refusal
from reviewhub.text.importers.read import ChoosePerson, UnreadableImport

State = Import.State
MAX_PEOPLE_OFFERED = 1_000
_PREVIEW_CHUNKS_PER_COMMIT = 5


def run_import(operation: Operation) -> Later | Stop | None:
    upload = Import.objects.select_related("person").filter(operation=operation).first()
    if upload is None or not upload.is_busy:
        raise LeaseLost
    end = partial(end_import, operation, upload)
    try:
        with files().on_disk(import_file(upload.id)) as path:
            end(_work(operation, upload, path))
    except ChoosePerson as mixed:
        end(State.PREVIEWED, refusal=str(mixed), people=mixed.people[:MAX_PEOPLE_OFFERED])
    except (Forbidden, NotVisible):
        end(State.REFUSED, refusal="You may no longer propose in this scope.")
    except (UnreadableImport, Refusal) as refusal:
        end(State.REFUSED, refusal=str(refusal))
    except FileNotFoundError:
        end(State.REFUSED, refusal="The file is gone. Upload it again.")
    if upload.state != State.PREVIEWED:
        files().remove_folder(import_folder(upload.id))
    return None


def _work(operation: Operation, upload: Import, path: Path) -> Import.State:
    importer = Importer(
        # As the uploader, whose role each chunk checks again. Nothing here is signed.
        User(upload.person, signed_in_with=""),
        upload.scope_id,
        path,
        upload.details["name"],
        date_order=upload.details.get("date_order", ""),
        person=upload.details.get("person", ""),
    )
    reading = importer.reading
    if upload.state == State.CHECKING:
        upload.done, upload.counts = 0, {}
    note_reading(operation, upload, reading.total, format=reading.format, notes=importer.notes)
    if upload.state == State.RUNNING:
        for _ in importer.run(partial(note_rows, operation, upload), skip=upload.done):
            pass
        return State.DONE
    for chunks in batched(importer.preview(), _PREVIEW_CHUNKS_PER_COMMIT):
        with leased_change(operation):
            note_rows(operation, upload, [each for chunk in chunks for each in chunk])
    return State.PREVIEWED
