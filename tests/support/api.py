"""Calling the JSON API, in process or over loopback."""

import threading
from contextlib import contextmanager

from django.core.wsgi import get_wsgi_application
from django.db import connection
from django.test import Client
from werkzeug.serving import WSGIRequestHandler, make_server

from reviewhub.actions.permissions import extend_approvals
from reviewhub.actions.tokens import make_token
from reviewhub.actions.work import add_pull_consumer
from reviewhub.queries.sources import consumers_of

CONSUMER = "Editor"
SCOPE_RIGHTS = ("read", "propose", "pull", "deliver", "withdraw")


class Api:
    def __init__(self, made):
        self.id, self.secret = made.token.id, made.secret
        self.client = Client(
            headers={"host": "localhost", "authorization": f"Bearer {self.secret}"}
        )

    def get(self, path, **query):
        return self.client.get(f"/api/v1{path}", query)

    def post(self, path, body=None, key=None):
        headers = {"Idempotency-Key": key} if key else {}
        body = {} if body is None else body
        return self.client.post(f"/api/v1{path}", body, "application/json", headers=headers)


def permit_consumers(world):
    ids = [consumer.id for consumer in consumers_of(world.scope.id)]
    extend_approvals(world.owner, scope_id=world.scope.id, consumer_ids=ids)


def prepare(world):
    """Adds a pull consumer that the source's permission covers, and someone who may lend all."""
    add_pull_consumer(world.admin, scope_id=world.scope.id, name=CONSUMER)
    permit_consumers(world)
    world.maker = world.member("owner", "reviewer")
    return world


def api_of(world, *rights, by=None, **options):
    rights = rights or SCOPE_RIGHTS
    made = make_token(
        by or world.maker,
        scope_id=world.scope.id,
        name="Agent",
        rights=rights,
        consumer=CONSUMER if "pull" in rights else "",
        **options,
    )
    return Api(made)


def work_session_of(world):
    return {
        "consumerId": world.scope.consumers.get(slot="a").id,
        "task": "How do we deploy?",
        "sets": [{"scopeId": world.scope.id}],
        "waitSeconds": 0,
    }


def path_ids(world, revision, api):
    """A real ID for each name in the routes. `api` starts the work session."""
    return {
        "scope_id": world.scope.id,
        "source_id": world.source.id,
        "proposal_id": revision.proposal_id,
        "record_id": revision.record_id,
        "delivery_id": api.post("/work-sessions", work_session_of(world)).json()["id"],
    }


def problem(response, status):
    assert (response.status_code, response["Content-Type"]) == (
        status,
        "application/problem+json",
    ), response.content
    assert response.json()["status"] == status
    return response.json()


class _Handler(WSGIRequestHandler):
    def log(self, *arguments):
        pass

    def finish(self):
        super().finish()
        connection.close()


@contextmanager
def served():
    """The application on loopback, with the test's own database. Yields its address."""
    server = make_server(
        "127.0.0.1", 0, get_wsgi_application(), threaded=True, request_handler=_Handler
    )
    thread = threading.Thread(target=server.serve_forever, args=[0.01])
    thread.start()
    try:
        yield f"http://127.0.0.1:{server.port}"
    finally:
        server.shutdown()
        thread.join()
