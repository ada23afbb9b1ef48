import json
import secrets

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from reviewhub.actions.erasures import erase
from reviewhub.actions.imports import discard_old_imports
from reviewhub.actions.members import set_roles
from reviewhub.jobs import importing
from reviewhub.models import Operation
from reviewhub.models.imports import Import
from reviewhub.queries.installation import files, import_folder
from tests.support.audit import assert_audit_passes
from tests.support.traces import traces
from tests.support.world import client_of, work


class Upload:
    def __init__(self, world, content, name="claims.csv", by=None):
        self.client = client_of(by or world.contributor)
        data = content.encode() if isinstance(content, str) else content
        file = SimpleUploadedFile(name, data)
        self.url = self.client.post(f"/scopes/{world.scope.id}/import/", {"file": file}).url
        work()

    @property
    def row(self):
        return Import.objects.get(id=self.url.split("/")[2])

    @property
    def text(self):
        return self.client.get(self.url).text

    def post(self, **data):
        return self.client.post(self.url, data).status_code

    def confirm(self):
        assert self.post(confirm=self.row.operation_id) == 302
        work()

    def bad_rows(self):
        return self.client.get(f"{self.url}bad-rows.csv").getvalue()


def claims(world):
    return list(world.scope.proposals.order_by("id").values_list("claim", flat=True))


def test_bad_rows_are_downloaded_fixed_and_imported(world):
    upload = Upload(world, "claim;kind\nGood.;fact\n=1+1;opinion\nNu\0l.;fact\n")
    assert "Import 1 claim<" in upload.text
    assert not claims(world)
    upload.confirm()
    assert upload.post(confirm="again") == 302
    assert (upload.row.state, upload.row.counts) == ("done", {"UNSOURCED": 1, "BAD": 2})
    assert not any(files().names(import_folder(upload.row.id)))
    assert list(upload.row.problems.order_by("id").values_list("line", flat=True)) == [3, 4]

    fixed = upload.bad_rows().replace(b'"opinion"', b"fact").replace(b"\0", b"l")
    Upload(world, fixed, "bad-rows.csv").confirm()
    assert claims(world) == ["Good.", "=1+1", "Null."]
    assert {each.proposed_by for each in world.scope.proposals.all()} == {world.contributor.id}
    assert_audit_passes()


def test_a_person_and_a_date_order_are_chosen(world):
    rows = [
        {"memory": "Likes tea.", "user_id": "one", "created_at": "03/04/2026"},
        {"memory": "Likes coffee.", "user_id": "two"},
    ]
    upload = Upload(world, json.dumps(rows), "export.json")
    assert "mixes the memories of 2 people" in upload.text
    assert upload.post(confirm=upload.row.operation_id) == 409
    assert upload.post(person="three") == 400
    upload.post(person="one")
    work()
    assert "could be 2026-04-03 or 2026-03-04" in upload.text
    older = upload.row.operation_id
    upload.post(person="one", date_order="dmy")
    work()
    assert upload.post(confirm=older) == 409
    upload.confirm()
    made = world.scope.proposals.get()
    assert (made.claim, str(made.valid_from.date())) == ("Likes tea.", "2026-04-03")


def test_a_worker_that_dies_goes_on_where_it_stopped(world, monkeypatch, caplog):
    monkeypatch.setattr(importing, "CHUNK", 2)
    upload = Upload(world, "claim,kind\nA.,\nB.,odd\nC.,\nD.,odd\nE.,\n")
    save_rows, calls = importing.save_rows, iter(range(100))

    def dying(change, rows):
        outcomes = save_rows(change, rows)
        if next(calls) == 1:
            raise MemoryError
        return outcomes

    monkeypatch.setattr(importing, "save_rows", dying)
    upload.confirm()
    assert "MemoryError" in caplog.text
    caplog.clear()
    assert claims(world) == ["A.", "C.", "E."]
    assert upload.row.counts == {"UNSOURCED": 3, "BAD": 2}
    assert upload.row.problems.count() == 2


@pytest.mark.parametrize("ending", ["cancelled", "role removed", "expired"])
def test_an_import_that_is_ended_proposes_nothing_and_leaves_no_file(world, ending):
    upload = Upload(world, "claim\nA claim.\n")
    upload.post(confirm=upload.row.operation_id)
    if ending == "cancelled":
        upload.post(discard="")
    elif ending == "expired":
        Import.objects.update(kept_until=timezone.now())
        discard_old_imports()
    else:
        set_roles(world.owner, scope_id=world.scope.id, person_id=world.contributor.id, roles=[])
    work()
    assert not claims(world)
    assert not upload.row.is_busy
    assert not any(files().names(import_folder(upload.row.id)))
    assert not Operation.objects.filter(state="pending").exists()


def test_a_refused_file_says_why_and_is_deleted(world):
    upload = Upload(world, b"%PDF-1.7 ...", "rules.pdf")
    assert "The file is a PDF" in upload.text
    assert not any(files().names(import_folder(upload.row.id)))


@pytest.mark.parametrize("kind", ["proposal", "scope"])
def test_erasure_reaches_import_files_bad_rows_and_previews(world, kind):
    marker = f"zq{secrets.token_hex(8)}"
    table = f"claim,kind,quote\nThe word is {marker}.,,Say {marker}\nOr {marker}.,{marker},\n"
    Upload(world, table, f"{marker}.csv").confirm()
    waiting = Upload(world, table + f"Also {marker}.,,\n", by=world.reviewer)
    assert {"database", "files"} <= set(traces(world, [marker]))

    row = world.scope if kind == "scope" else world.scope.proposals.get()
    erasure = erase(world.owner, row, confirmation=f"erase this {kind}")
    work()

    erasure.refresh_from_db()
    assert erasure.finished_at
    assert erasure.counts["Import files and their reports deleted"] == 2
    assert traces(world, [marker]) == {}
    assert "stopped by an erasure" in waiting.text
    assert_audit_passes()
