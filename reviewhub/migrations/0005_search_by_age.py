"""On PostgreSQL, the full-text index also holds each entry's age."""

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def index(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    if editor.connection.vendor == "postgresql":
        editor.execute("DROP INDEX search_index")
        editor.execute(
            "CREATE INDEX search_index ON reviewhub_searchentry USING gin (array_to_tsvector("
            "array_append(string_to_array(terms, ' '), '_' || (id / 8192)::text)))"
            " WITH (gin_pending_list_limit = 1024)"
        )
        # The planner's statistics on the expression went with the old index.
        editor.execute("ANALYZE reviewhub_searchentry")


class Migration(migrations.Migration):
    dependencies = [("reviewhub", "0004_extension_by_bound")]
    operations = [migrations.RunPython(index)]
