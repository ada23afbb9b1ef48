"""Tests commit for real, as the product does. The database is emptied after each."""

import sqlite3
from contextlib import closing

import pytest
from django.core.cache import cache
from django.db import connection, transaction

from reviewhub.queues import Queue


@pytest.fixture(scope="session")
def _empty_database(django_db_setup, django_db_blocker):
    with django_db_blocker.unblock(), closing(sqlite3.connect(":memory:")) as pristine:
        if connection.vendor == "sqlite":
            connection.ensure_connection()
            connection.connection.backup(pristine)
        django_db_blocker.block()

        def empty():
            if connection.vendor == "sqlite":
                connection.ensure_connection()
                pristine.backup(connection.connection)
            else:
                _empty_postgresql()

        yield empty
        django_db_blocker.restore()


def _empty_postgresql():
    kept = {"reviewhub_journalhead", "django_migrations"}
    tables = set(connection.introspection.table_names()) - kept
    with connection.cursor() as cursor:
        cursor.execute("ALTER TABLE reviewhub_entry DISABLE TRIGGER USER")
        with transaction.atomic():
            cursor.execute("; ".join(f"DELETE FROM {table}" for table in tables))
            cursor.execute("UPDATE reviewhub_journalhead SET size = 0, peaks = ''")
        cursor.execute("ALTER TABLE reviewhub_entry ENABLE TRIGGER USER")


@pytest.fixture
def db(_empty_database, django_db_blocker):
    """Replaces pytest-django's fixture, whose flush the journal's triggers rightly refuse."""
    from reviewhub.actions.places import mark_places
    from reviewhub.broker import app

    mark_places()
    with django_db_blocker.unblock():
        yield
        _empty_database()
    cache.clear()
    with app.connection_for_write() as broker:
        for queue in Queue:
            broker.default_channel.queue_purge(queue.value)
