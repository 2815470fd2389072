"""The endpoint that an orchestrator probes."""

import contextlib
import logging
from collections.abc import AsyncIterator

from aiohttp import web

from taskcell import InvalidInput

log = logging.getLogger("taskcell.n8n")


async def _alive(_: web.BaseRequest) -> web.Response:
    return web.Response(text="OK")


@contextlib.asynccontextmanager
async def answering_probes(host: str | None, port: int) -> AsyncIterator[None]:
    """Any request gets 200, even while n8n is away: restarting us would not bring it back."""
    runner = web.ServerRunner(web.Server(_alive, access_log=None))
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            raise InvalidInput(f"the health endpoint cannot listen: {error.strerror}") from None
        log.info("health endpoint listening", extra={"port": runner.addresses[0][1]})
        yield
    finally:
        await runner.cleanup()
