"""The full-text index over search entries, whose terms are already folded and split."""

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

_ADD = "INSERT INTO search_index(rowid, terms) VALUES (NEW.id, NEW.terms);"
_DROP = "INSERT INTO search_index(search_index, rowid, terms) VALUES ('delete', OLD.id, OLD.terms);"

INDEX = {
    "sqlite": [
        "CREATE VIRTUAL TABLE search_index USING fts5(terms, content=reviewhub_searchentry,"
        " content_rowid=id, detail=none, columnsize=0, tokenize=\"ascii tokenchars '+#_'\")",
        f"CREATE TRIGGER search_insert AFTER INSERT ON reviewhub_searchentry BEGIN {_ADD} END",
        f"CREATE TRIGGER search_delete AFTER DELETE ON reviewhub_searchentry BEGIN {_DROP} END",
        "CREATE TRIGGER search_update AFTER UPDATE OF terms ON reviewhub_searchentry"
        f" BEGIN {_DROP} {_ADD} END",
    ],
    "postgresql": [
        # Every search reads the list of pending insertions, so it is kept short.
        # The added term is the entry's age: see `queries/search.py`.
        "CREATE INDEX search_index ON reviewhub_searchentry USING gin (array_to_tsvector("
        "array_append(string_to_array(terms, ' '), '_' || (id / 8192)::text)))"
        " WITH (gin_pending_list_limit = 1024)",
    ],
}


def index(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    for statement in INDEX[editor.connection.vendor]:
        editor.execute(statement, None)


class Migration(migrations.Migration):
    dependencies = [("reviewhub", "0002_journal_guards")]
    operations = [migrations.RunPython(index)]
