from django.core.files.uploadedfile import SimpleUploadedFile

from reviewhub.actions.evidence import propose_unsourced
from reviewhub.actions.imports import upload_file
from tests.support.world import work
from tests.web.matrix.stage import HOSTILE, MEMBERS, OWNER, PROPOSERS, REVIEWER, SECRET, Case

UPLOADER = frozenset({"contributor"})


def prepare(stage):
    world = stage.world
    stage.bare = propose_unsourced(
        world.contributor,
        scope_id=stage.scope.id,
        claim=f"Unsourced: {stage.quote}",
        kind="fact",
        quote=stage.quote,
    )


def finish(stage):
    table = f"claim\tkind\nA {SECRET} {HOSTILE}\t\nBad\tk{HOSTILE}\n"
    stage.upload = upload_file(
        stage.world.contributor, scope_id=stage.scope.id, name=HOSTILE, content=[table.encode()]
    )
    work()


def grow(stage):
    stage.world.add_source(f"- {stage.quote}\n")


def file(stage):
    return {"file": SimpleUploadedFile("claims.csv", b"claim\nA claim.\n")}


CASES = [
    Case("GET", "new_import", PROPOSERS, "scope"),
    Case("POST", "new_import", PROPOSERS, "scope", file),
    Case("GET", "import", UPLOADER, "upload"),
    Case("POST", "import", UPLOADER, "upload"),
    Case("GET", "bad_rows", UPLOADER, "upload"),
    Case("GET", "evidence", MEMBERS, "bare"),
    Case("POST", "evidence", OWNER, "bare", lambda stage: {"version": 1, "statement": HOSTILE}),
    Case("POST", "evidence", REVIEWER, "bare", lambda stage: {"version": 1, "reason": HOSTILE}),
]
