"""A streamed reply that always releases its jobs."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing

from starlette.requests import ClientDisconnect
from starlette.responses import StreamingResponse
from starlette.types import Message, Receive, Scope, Send

# A client that stays but stops reading would otherwise hold its upload forever.
_PATIENCE_SECONDS = 300


class Stream(StreamingResponse):
    """Leaves watching for a disconnect to the generator, and closes that however the reply ends."""

    def __init__(self, chunks: AsyncGenerator[bytes, None], media_type: str) -> None:
        super().__init__(chunks, media_type=media_type, headers={"X-Accel-Buffering": "no"})
        self._chunks = chunks

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_in_time(message: Message) -> None:
            try:
                async with asyncio.timeout(_PATIENCE_SECONDS):
                    await send(message)
            except TimeoutError:
                raise ClientDisconnect from None

        async with aclosing(self._chunks):
            await self.stream_response(send_in_time)
