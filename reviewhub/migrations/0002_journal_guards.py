"""The journal's head row, and the triggers that keep its entries append-only."""

import secrets

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

_PERMANENT = (
    '"index"', "header", "nodes", "time", "actor_id", "action", "outcome", "scope_id",
    "record_id", "subject_id",
)  # fmt: skip
_OLD = ", ".join(f"OLD.{column}" for column in _PERMANENT)
_NEW = _OLD.replace("OLD.", "NEW.")
# The one change allowed is erasure's: blanking a detail together with its salt.
_NOT_A_BLANKING = f"({_NEW}) <> ({_OLD}) OR NEW.detail IS NOT NULL OR NEW.salt IS NOT NULL"
_ABORT = "BEGIN SELECT RAISE(ABORT, 'the journal is append-only'); END"

GUARDS = {
    "sqlite": [
        f"CREATE TRIGGER journal_update BEFORE UPDATE ON reviewhub_entry"
        f" WHEN {_NOT_A_BLANKING} {_ABORT}",
        f"CREATE TRIGGER journal_delete BEFORE DELETE ON reviewhub_entry {_ABORT}",
        # INSERT OR REPLACE deletes a row without firing the delete trigger.
        "CREATE TRIGGER journal_replace BEFORE INSERT ON reviewhub_entry"  # noqa: S608
        f' WHEN EXISTS (SELECT 1 FROM reviewhub_entry WHERE "index" = NEW."index") {_ABORT}',
    ],
    "postgresql": [
        "CREATE FUNCTION journal_refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE"
        " EXCEPTION 'the journal is append-only' USING ERRCODE = 'restrict_violation'; END $$",
        f"CREATE TRIGGER journal_update BEFORE UPDATE ON reviewhub_entry"
        f" FOR EACH ROW WHEN ({_NOT_A_BLANKING}) EXECUTE FUNCTION journal_refuse()",
        "CREATE TRIGGER journal_delete BEFORE DELETE OR TRUNCATE ON reviewhub_entry"
        " FOR EACH STATEMENT EXECUTE FUNCTION journal_refuse()",
    ],
}


def guard(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    for statement in GUARDS[editor.connection.vendor]:
        editor.execute(statement, None)
    origin = f"reviewhub/{secrets.token_hex(12)}"
    apps.get_model("reviewhub", "JournalHead").objects.create(origin=origin)


class Migration(migrations.Migration):
    dependencies = [("reviewhub", "0001_initial")]
    operations = [migrations.RunPython(guard)]
