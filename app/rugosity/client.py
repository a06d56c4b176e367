"""The library's calls, carried out by a server."""

import io
import ipaddress
import math
import os
import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from time import monotonic, sleep
from typing import Any, Self

import httpx
import numpy as np
from pydantic import TypeAdapter

from rugosity.core.arrays import Array
from rugosity.core.errors import (
    DeadlineError,
    InputError,
    InvalidOptionsError,
    RugosityError,
    TooCostlyError,
    TooManyBytesError,
    TooManyRegionsError,
    UnavailableError,
    UnsupportedImageError,
    error_kinds,
)
from rugosity.core.limits import default_limits
from rugosity.core.model import Reply
from rugosity.io.bundles import files_of, no_image_in_folder, zipped
from rugosity.io.reading import SIGNATURE_BYTES, format_of
from rugosity.io.source import Source
from rugosity.library.interface import Interface
from rugosity.library.responses import error_of, parsed, retry_after, stranger
from rugosity.operations.operation import REPLY, File, Job, Operation, perform
from rugosity.operations.score.results import BatchItem
from rugosity.runners.bundle import Done, Results
from rugosity.runners.local import Threads
from rugosity.runners.runner import Runner

_LONGEST_PAUSE = 8.0
# Bytes. A larger file is held against the server's limit before it is read.
_SENT_WITHOUT_ASKING = 16 * 2**20
# Small images share a request, which stays within what gateways allow by default.
_BUNDLE_BYTES, _BUNDLE_SECONDS = 2**19, 0.5
_TOO_MUCH_AT_ONCE = TooManyBytesError, TooManyRegionsError, TooCostlyError, DeadlineError


class _ServerLimits(Reply):
    max_request_bytes: int


class Client(Interface):
    """Has the same calls, results and errors as the library.

    Every request can safely be repeated, so a dropped connection or a full server is retried for up to
    `retry_seconds`. A batch goes as many small requests, which a gateway can spread over its replicas.
    """

    def __init__(
        self,
        url: str = "http://localhost:8000",
        *,
        api_key: str | None = None,
        timeout: float = 600,
        retry_seconds: float = 60,
        concurrency: int = 8,
    ) -> None:
        """`api_key` defaults to the environment's RUGOSITY_API_KEY."""
        key = (api_key or os.environ.get("RUGOSITY_API_KEY", "")).strip()
        if not (key.isascii() and key.isprintable()):  # Or the HTTP library's error would quote it.
            raise InvalidOptionsError("The API key holds a character that no header can carry.")
        try:
            address = httpx.URL(url if "://" in url else f"http://{url}")
        except httpx.InvalidURL as error:
            raise InvalidOptionsError(f"The server's address is not valid. {error}") from None
        self.concurrency = concurrency
        self.limits = default_limits()
        self._retry_seconds = retry_seconds
        self._request_bytes = _SENT_WITHOUT_ASKING
        self._copy = partial(
            type(self),
            url,
            api_key=key,
            timeout=timeout,
            retry_seconds=retry_seconds,
            concurrency=concurrency,
        )
        self._http = httpx.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=httpx.Timeout(timeout, connect=10),
            # Given a transport, httpx ignores the environment's proxy, which must not see the key.
            transport=httpx.HTTPTransport() if _is_this_machine(address.host) else None,
        )

    def __reduce__(self) -> tuple[Callable[[], "Client"], tuple[()]]:
        """A copy has the same settings and key, and its own connections."""
        return self._copy, ()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def perform(self, operation: Operation[Any, Any], job: Job[Any]) -> Results:
        """A slide that is too much for one request is read here, and sent a window at a time."""
        if job.piece and (results := self._by_window(operation, job)):
            return results
        try:
            return self._post(operation, job)
        except _TOO_MUCH_AT_ONCE:
            if job.piece is None or not (results := self._by_window(operation, job)):
                raise
            return results

    def _by_window(self, operation: Operation[Any, Any], job: Job[Any]) -> Results | None:
        from rugosity.operations.score.run import score_slide
        from rugosity.operations.slides.opening import opened
        from rugosity.operations.slides.remote import measured_by
        from rugosity.operations.slides.slide import Slide

        try:
            slide = opened(job)
        except InputError:
            if job.piece:  # The server's reply would repeat the rows of the earlier pieces.
                raise
            return None
        if not isinstance(slide, Slide):
            return None
        measure = measured_by(lambda window: self._post(operation, window)[REPLY], job)
        return perform(replace(operation, each=partial(score_slide, slide, measure=measure)), job)

    def _post(self, operation: Operation[Any, Any], job: Job[Any]) -> Results:
        # No file names: the server has no use for them, and they often name a patient.
        files = {part: (part, self._as_file(part, source)) for part, source in job.parts.items()}
        files["options"] = _options_part(operation, job)
        results = {format: self._fetch(operation, files, format) for format in job.formats}
        return results | {REPLY: job.digested(results[REPLY])} if REPLY in results else results

    def runner(self) -> Runner:
        return Threads(self.concurrency, self._perform_bundle, _BUNDLE_SECONDS)

    def _perform_bundle(self, operation: Operation[Any, Any], jobs: Sequence[Job[Any]]) -> Done:
        started = monotonic()
        if operation.route != "/v1/score" or jobs[0].formats != (REPLY,):  # Only scoring has a batch route.
            return Done([self.perform(operation, jobs[0])], math.inf)  # So no bundle grows.
        if len(jobs) == 1:
            return Done([self.perform(operation, jobs[0])], monotonic() - started)
        if together := _small_and_alike(jobs):
            return Done(self._post_together(operation, together), monotonic() - started)
        return Done([None], math.inf)

    def _post_together(
        self, operation: Operation[Any, Any], jobs: Sequence[Job[Any]]
    ) -> list[Results | RugosityError | None]:
        files = [
            (part, (str(number), source.read() if source.array is None else _as_npy(source.array)))
            for number, job in enumerate(jobs)
            for part, source in job.parts.items()
            if part != "model" or not number
        ]
        files.append(("options", _options_part(operation, jobs[0])))
        response = self._send("POST", "/v1/score/batch", files=files, params={"format": "jsonl"})
        outcomes: list[Results | RugosityError | None] = [None] * len(jobs)
        for item in parsed(response, _batch_items):
            if item.result and not item.result.piece:
                outcomes[item.index] = {REPLY: jobs[item.index].digested(item.result)}
            # An image with any other fault goes again alone, and is then retried or sent in windows.
            elif item.error:
                kind = error_kinds().get(item.error.code, RugosityError)
                if issubclass(kind, InputError) and not issubclass(kind, _TOO_MUCH_AT_ONCE):
                    outcomes[item.index] = kind(item.error.detail)
        return outcomes

    def catalog(self) -> dict[str, Any]:
        """The server's measures, with their parameters, outputs and revisions."""
        return parsed(self._send("GET", "/v1/measures"), TypeAdapter(dict[str, Any]).validate_json)

    def _require_room(self, size: int) -> None:
        if size > self._request_bytes:
            limits = parsed(self._send("GET", "/v1/limits"), _ServerLimits.model_validate_json)
            self._request_bytes = limits.max_request_bytes
            if size > limits.max_request_bytes:
                raise TooManyBytesError(
                    f"The file is over the server's limit of {limits.max_request_bytes:,} bytes "
                    "(RUGOSITY_MAX_REQUEST_BYTES). Raise the limit, or score it without a server."
                )

    def _fetch(self, operation: Operation[Any, Any], files: Mapping[str, Any], format: str) -> Any:
        asked = "json" if format == REPLY else format
        response = self._send("POST", operation.route, files=files, params={"format": asked})
        if asked == "json":
            reply = parsed(response, operation.reply.model_validate_json)
        elif response.headers.get("content-type", "").startswith(("text/html", "application/json")):
            raise stranger(response)
        return reply if format == REPLY else File(response.content)

    def _as_file(self, part: str, source: Source) -> bytes:
        if source.array is not None:
            return _as_npy(source.array)
        if files := files_of(source):
            self._require_room(sum(Source(file).size for file in files.values()))
            return zipped(files)
        if source.is_folder:
            raise no_image_in_folder()
        size = source.size
        if size > _SENT_WITHOUT_ASKING and part == "image":
            format_of(source.read(SIGNATURE_BYTES))
        self._require_room(size)
        return source.read()

    def _send(self, method: str, route: str, **content: Any) -> httpx.Response:
        request = self._http.build_request(method, route, **content)
        if int(request.headers.get("content-length", 0)) <= 2 * _BUNDLE_BYTES:
            request.read()  # It then goes in one write, and not in several for each part.
        give_up = None
        pause = 0.1
        crashed = False
        while True:
            asked = 0.0
            try:
                response = self._http.send(request)
            except httpx.RequestError as fault:
                error: RugosityError = UnavailableError(
                    f"Cannot reach {self._http.base_url.netloc.decode()}: {fault!r}."
                )
            else:
                if response.is_success:
                    return response
                if response.status_code in (404, 405) or response.is_redirect:  # For every image alike.
                    raise stranger(response)
                error, asked = error_of(response), retry_after(response)
            # One crash may be a worker that was killed; a second is the image's doing.
            if error.code == "worker_crashed" and not crashed:
                crashed = True
                continue
            give_up = give_up or monotonic() + self._retry_seconds
            # Uneven, so that clients do not return as one.
            wait = max(asked, pause) * random.uniform(1, 1.25)
            if error.code not in ("unavailable", "upload_stalled") or monotonic() + wait > give_up:
                raise error
            sleep(wait)
            pause = min(2 * pause, _LONGEST_PAUSE)


def _options_part(operation: Operation[Any, Any], job: Job[Any]) -> tuple[str, bytes]:
    return "options", job.options.model_dump_json(include=set(operation.options.model_fields)).encode()


def _small_and_alike(jobs: Sequence[Job[Any]]) -> Sequence[Job[Any]]:
    """As many of the first as one request can take. In a batch, all images have a mask or none does."""
    total = 0
    for count, job in enumerate(jobs):
        files = [source for part, source in job.parts.items() if part != "model"]
        try:
            # A folder has no size of its own, and a header has not that of its data.
            total += sum(_BUNDLE_BYTES if files_of(file) else file.size for file in files)
        except InputError:
            return jobs[:count]
        if total >= _BUNDLE_BYTES or job.piece or job.parts.keys() != jobs[0].parts.keys():
            return jobs[:count]
    return jobs


def _batch_items(content: bytes) -> list[BatchItem]:
    """Without the closing line."""
    return [BatchItem.model_validate_json(line) for line in content.splitlines()[:-1]]


def _as_npy(source: Array) -> bytes:
    if source.dtype.kind not in "biuf":
        raise UnsupportedImageError(f"An array of {source.dtype} is no image. Pass real numbers.")
    if isinstance(source, np.ma.MaskedArray):
        source = np.where(source.mask, np.nan, source.data)
    file = io.BytesIO()
    np.save(file, source, allow_pickle=False)
    return file.getvalue()


def _is_this_machine(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified
