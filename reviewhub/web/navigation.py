"""The counts and the current section in the top bar."""

from typing import Any

from django.http import HttpRequest

from reviewhub.queries.holds import open_holds
from reviewhub.queries.queue import waiting_for
from reviewhub.web.pages import signed_in

# The bar shows "99+", so counting stops here however long the queue is.
COUNT_LIMIT = 100
IN_SCOPES = {"sources", "records", "runs", "stores", "erasures"}


def navigation(request: HttpRequest) -> dict[str, Any]:
    user = signed_in(request)
    if user is None:
        return {}
    section = request.path.split("/")[1]
    return {
        "nav": {
            "section": "scopes" if section in IN_SCOPES else section,
            "pending": len(waiting_for(user).values_list("id")[:COUNT_LIMIT]),
            "holds": len(open_holds(user).values_list("id")[:COUNT_LIMIT]),
        }
    }
