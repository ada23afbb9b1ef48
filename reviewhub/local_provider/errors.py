"""Refusals, in the provider's error shape."""

from typing import Any


class ApiError(Exception):
    def __init__(self, status: int, error_type: str, message: str, **fields: Any) -> None:
        super().__init__(message)
        self.status = status
        self.error = {"type": error_type, "message": message, **fields}


def invalid(message: str, error_code: str | None = None) -> ApiError:
    details = {"details": {"error_code": error_code}} if error_code else {}
    return ApiError(400, "invalid_request_error", message, **details)


def not_found(kind: str) -> ApiError:
    return ApiError(404, "not_found_error", f"No such {kind.replace('_', ' ')}.")
