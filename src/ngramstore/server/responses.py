"""Answers and refusals as HTTP responses."""

import logging
import traceback
from collections.abc import Mapping
from typing import Any

from pydantic import TypeAdapter
from starlette.responses import Response

from ngramstore import Completion, errors
from ngramstore.core.json_form import as_json

_log = logging.getLogger("ngramstore.server")
_STATUSES = {
    errors.ArgumentError: 400,
    errors.InputError: 400,
    errors.NotFoundError: 404,
    errors.GenerationError: 422,
    errors.DatabaseError: 503,
}
_CONFLICT = 409
_encode_completion = TypeAdapter(Completion).serializer.to_json
# The usual messages say where the database is.
_FOR_STRANGERS = {404: "there is no such model; see /v1/models", 503: "the database cannot be read; try again later"}


class Refusal(Exception):
    def __init__(
        self, status: int, message: str, option: str | None = None, headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(message)
        self.status, self.option, self.headers = status, option, headers


def answer(document: Any, status: int = 200) -> Response:
    # A completion holds only text and finite numbers, so a quicker encoder gives the same document.
    content = _encode_completion(document) if isinstance(document, Completion) else as_json(document)
    return Response(content, status, media_type="application/json")


def failure(error: Exception, is_trusted: bool = False) -> Response:
    if isinstance(error, Refusal):
        status, message, option = error.status, str(error), error.option
    elif isinstance(error, errors.NgramstoreError):
        status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), _CONFLICT)
        message, option = error.message.for_http
        if not is_trusted and status in _FOR_STRANGERS:
            message, option = _FOR_STRANGERS[status], None
    else:
        # Its message may quote the request, so only its kind and place are logged.
        _log.error(
            "a request failed with %s\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__))
        )
        status, message, option = 500, "the server failed; its log says where", None
    response = answer({"error": message, "option": option}, status)
    if isinstance(error, Refusal):
        response.headers.update(error.headers or {})
    if status == 401:
        response.headers["www-authenticate"] = "Bearer"
    return response
