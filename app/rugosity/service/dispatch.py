"""A request's way from its form to its reply: through the pool, and back out of it if the client leaves."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Iterable
from concurrent.futures import Future
from contextlib import aclosing
from functools import partial
from typing import Any, TypeVar

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from rugosity.core.errors import RugosityError, UnavailableError
from rugosity.io.pairing import pair_masks
from rugosity.operations.arrangement import Makeup
from rugosity.operations.operation import PIECES, REPLY, File, Job, Operation, as_json, perform
from rugosity.operations.score.batch import header_for, needs_survey, record, survey
from rugosity.operations.score.results import BatchEnd, BatchItem
from rugosity.runners.bundle import Done, Results
from rugosity.runners.runner import Batch, Finished, in_order
from rugosity.service.budget import Unsent
from rugosity.service.forms import MEDIA_TYPES, Submission
from rugosity.service.state import service_of
from rugosity.service.streaming import Stream

_Result = TypeVar("_Result")
_Outcomes = AsyncGenerator[list[Finished], None]


async def answer(request: Request, operation: Operation[Any, Any], submission: Submission[Any]) -> Response:
    options, format, limits = submission.options, submission.format, service_of(request).settings.limits
    if not operation.repeats:
        parts = {
            name: submission.upload.source(found[0]) for name, found in submission.parts.items() if found
        }
        # Only a table can be sent before all its rows are known.
        job = Job(
            parts, options, limits, (format,), piece=0 if format == "csv" else None, streamed=format == "csv"
        )
        results = await _run(request, partial(perform, operation, job))
        file = results[format]
        if PIECES in results:
            makeups = await _survey(request, submission)
            rest = _outcomes(
                request,
                Batch(service_of(request).pool, operation, 1, lambda _: job.at_piece(1, results[PIECES])),
            )
            return Stream(_records(rest, [job.name], submission, file.body, makeups), MEDIA_TYPES[format])
        return Response(file.body, headers=file.headers, media_type=MEDIA_TYPES[format])

    names = [part.filename or str(index) for index, part in enumerate(submission.parts["image"])]
    each = operation.prepare(options, names) if operation.prepare else options
    if not operation.combine:
        makeups = await _survey(request, submission) if format == "csv" else ()
        header = header_for(options, format, makeups)
        outcomes = _run_each(request, operation.repeats, submission, each, f"{format} rows", makeups)
        return Stream(_records(outcomes, names, submission, header, makeups), MEDIA_TYPES[format])

    finished: list[Finished] = []
    async with aclosing(_run_each(request, operation.repeats, submission, each, REPLY)) as outcomes:
        async for together in outcomes:
            finished += together
            if any(isinstance(outcome, RugosityError) for _, outcome in together):
                break
    reply = await _run(request, partial(operation.combine, options, names, in_order(names, finished)))
    return Response(as_json(reply).body, media_type=MEDIA_TYPES[format])


async def _survey(request: Request, submission: Submission[Any]) -> tuple[Makeup, ...]:
    """Headers are parsed by a worker, and only if some file's may change the table's columns."""
    images = [submission.upload.source(part) for part in submission.parts["image"]]
    options, limits = submission.options, service_of(request).settings.limits
    if not await asyncio.to_thread(any, (needs_survey(image, options) for image in images)):
        return ()
    return await _run(request, partial(survey, images, options, limits))


async def _run(request: Request, call: Callable[[], _Result]) -> _Result:
    job = asyncio.wrap_future(service_of(request).pool.call(call))
    # Once the body is read, the only message is a disconnect.
    left = asyncio.ensure_future(request.receive())
    try:
        await _first_finished([job], left)
        return job.result()
    finally:
        left.cancel()
        job.cancel()
        del job, call  # A raised error holds this frame; this keeps it from holding itself, and the upload.


async def _run_each(
    request: Request,
    operation: Operation[Any, Any],
    submission: Submission[Any],
    options: Any,
    format: str,
    makeups: tuple[Makeup, ...] = (),
) -> _Outcomes:
    """Each image's index and outcome, as they finish. Rows come in pieces, and a reply entire."""
    service = service_of(request)
    images, masks = submission.parts["image"], submission.parts["mask"]
    image_names, mask_names = ([part.filename for part in parts] for parts in (images, masks))
    pairing = (
        await asyncio.to_thread(pair_masks, image_names, mask_names, options.mask_suffix) if masks else []
    )

    def job(index: int) -> Job[Any]:
        parts = {"image": images[index]}
        if models := submission.parts.get("model"):
            parts["model"] = models[0]
        if masks:
            if isinstance(mask := pairing[index], RugosityError):
                raise mask
            parts["mask"] = masks[mask]
        sources = {name: submission.upload.source(part) for name, part in parts.items()}
        return Job(
            sources,
            options,
            service.settings.limits,
            (format,),
            index,
            makeups,
            None if format == REPLY else 0,
            streamed=format == "csv rows",
        )

    batch = Batch(service.pool, operation, len(images), job)
    async with aclosing(_outcomes(request, batch)) as outcomes:
        async for outcome in outcomes:
            yield outcome


async def _outcomes(request: Request, batch: Batch) -> _Outcomes:
    """Finished rows count among the unsent replies."""
    unsent, pool = request.state.unsent, service_of(request).pool
    watched: dict[Future[Done], asyncio.Future[int]] = {}
    left = asyncio.ensure_future(request.receive())
    try:
        while futures := batch.futures():
            for future in set(futures).difference(watched):
                watched[future] = asyncio.ensure_future(_counted(future, unsent))
            await _first_finished(watched.values(), left)
            future = next(future for future, watcher in watched.items() if watcher.done())
            size = watched.pop(future).result()
            # With no worker left, the reply can still say which images to send again.
            if isinstance(error := future.exception(), UnavailableError) and not pool.is_closed:
                batch.cancel()
                yield [(index, error) for index in batch.unfinished()]
                return
            yield batch.take(future)
            unsent.remove(size)
    finally:
        batch.cancel()
        left.cancel()
        for watcher in watched.values():
            watcher.cancel()


async def _counted(future: Future[Done], unsent: Unsent) -> int:
    try:
        done = await asyncio.wrap_future(future)
    except RugosityError:
        return 0
    results = (result for each in done.outcomes if isinstance(each, dict) for result in each.values())
    size = sum(len(result.body) for result in results if isinstance(result, File))
    unsent.add(size)
    return size


async def _records(
    outcomes: _Outcomes,
    names: list[str],
    submission: Submission[Any],
    header: bytes,
    makeups: tuple[Makeup, ...],
) -> AsyncGenerator[bytes, None]:
    yield header
    failed = 0

    def written(index: int, outcome: Results | RugosityError) -> bytes:
        if isinstance(outcome, RugosityError):
            item = BatchItem.of(index, names[index], outcome)
            return record(item, submission.options, submission.format, makeups)
        file: File = outcome.popitem()[1]
        return file.body

    async with aclosing(outcomes):
        async for together in outcomes:
            failed += sum(isinstance(outcome, RugosityError) for _, outcome in together)
            yield b"".join(written(*each) for each in together)
    if submission.format == "jsonl":
        yield BatchEnd(count=len(names), failed=failed).model_dump_json().encode() + b"\n"


async def _first_finished(jobs: Iterable[asyncio.Future[Any]], left: asyncio.Future[Any]) -> None:
    await asyncio.wait({*jobs, left}, return_when=asyncio.FIRST_COMPLETED)
    if left.done():
        raise ClientDisconnect
