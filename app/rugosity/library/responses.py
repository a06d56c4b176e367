"""What an HTTP response means to the client, whether rugosity or a gateway sent it."""

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC
from email.utils import parsedate_to_datetime
from time import time
from typing import TypeVar

import httpx
from pydantic import ValidationError

from rugosity.core.errors import (
    InputError,
    RugosityError,
    TooManyBytesError,
    UnauthorizedError,
    UnavailableError,
    error_kinds,
)
from rugosity.core.model import Reply

_Content = TypeVar("_Content")
# What a status means when it comes without one of our codes, as from a gateway.
_BY_STATUS: dict[int, type[RugosityError]] = {
    **dict.fromkeys((401, 403, 407, 511), UnauthorizedError),
    **dict.fromkeys((408, 429, 502, 503, 504), UnavailableError),
    413: TooManyBytesError,
}


class _Problem(Reply):
    code: str
    detail: str


def parsed(response: httpx.Response, parse: Callable[[bytes], _Content]) -> _Content:
    try:
        return parse(response.content)
    except ValidationError:
        raise stranger(response) from None


def _answered(response: httpx.Response) -> str:
    """Without a password in the address, or a gateway's own text, which may repeat the key."""
    url = response.url
    return f"{url.netloc.decode()}{url.path} answered {response.status_code} {response.reason_phrase}"


def stranger(response: httpx.Response) -> RugosityError:
    return UnavailableError(
        f"There is no rugosity at this address: {_answered(response)}, and not as rugosity does. "
        "Check the address, and whether a gateway wants you to sign in."
    )


def error_of(response: httpx.Response) -> RugosityError:
    if response.headers.get("content-type", "").startswith("application/problem+json"):
        with suppress(ValidationError):
            problem = _Problem.model_validate_json(response.content)
            if kind := error_kinds().get(problem.code):
                return kind(problem.detail)
            if response.status_code == 422:  # A newer server's code.
                return InputError(problem.detail)
    kind = _BY_STATUS.get(response.status_code, RugosityError)
    remedy = " Check api_key, or RUGOSITY_API_KEY." if kind is UnauthorizedError else ""
    return kind(f"{_answered(response)}.{remedy}")


def retry_after(response: httpx.Response) -> float:
    """Seconds. A date is counted from the reply's own, because the two clocks may differ."""
    asked = response.headers.get("retry-after", "")
    if asked.isdecimal():
        return float(asked)
    now = _timestamp(response.headers.get("date", "")) or time()
    return (_timestamp(asked) or now) - now


def _timestamp(date: str) -> float | None:
    try:
        moment = parsedate_to_datetime(date)
    except (ValueError, OverflowError):
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
