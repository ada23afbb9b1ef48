"""Every error of the API is an RFC 9457 problem document."""

from http import HTTPStatus
from typing import Any

from django.http import JsonResponse

MEDIA_TYPE = "application/problem+json"


class Problem(Exception):
    def __init__(
        self, status: int, detail: str, *, headers: dict[str, str] | None = None, **members: Any
    ) -> None:
        super().__init__(detail)
        self.status, self.headers, self.members = status, headers, members

    def response(self) -> JsonResponse:
        document = {
            "type": "about:blank",
            "title": HTTPStatus(self.status).phrase,
            "status": self.status,
            "detail": str(self),
            **{name: value for name, value in self.members.items() if value},
        }
        return JsonResponse(
            document, status=self.status, content_type=MEDIA_TYPE, headers=self.headers
        )
