"""Answers the target RPC. All calls of the environment come from one thread, as its renderer needs."""

import asyncio
import contextlib
import hmac
from dataclasses import asdict
from http import HTTPStatus

from websockets.asyncio.server import Server, ServerConnection, serve
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response

from . import wire
from .body import Body
from .wire import Message

# For the last session's connection to close.
HANDOVER_S = 2.0
MAX_WAITING = 16


class Target:
    """One body, which any connection may observe, and one at a time may move."""

    def __init__(self, body: Body, row_s: float) -> None:
        self.body, self.row_s, self.turn = body, row_s, asyncio.Lock()

    async def listen(self, host: str, port: int, token: str) -> Server:
        def require_token(link: ServerConnection, request: Request) -> Response | None:
            given = ",".join(request.headers.get_all("Authorization")).encode(errors="replace")
            is_known = hmac.compare_digest(f"Bearer {token}".encode(), given)
            return None if is_known else link.respond(HTTPStatus.UNAUTHORIZED, "the token is wrong\n")

        return await serve(
            lambda link: Visit(self, link).attend(),
            host,
            port,
            process_request=require_token,
            origins=[None],
            compression=None,
            ping_timeout=300,
        )


class Visit:
    """One connection."""

    def __init__(self, target: Target, link: ServerConnection) -> None:
        self._target, self._body, self._link = target, target.body, link
        # None stands for the end of the link.
        self._waiting: asyncio.Queue[bytes | str | None] = asyncio.Queue(MAX_WAITING)
        self._has_turn = False

    async def attend(self) -> None:
        reader = asyncio.create_task(self._read())
        try:
            with contextlib.suppress(ConnectionClosed):
                while (data := await self._waiting.get()) is not None:
                    await self._link.send(await self._reply(data))
        finally:
            reader.cancel()
            self._give_turn()

    async def _read(self) -> None:
        with contextlib.suppress(ConnectionClosed):
            async for data in self._link:
                await self._waiting.put(data)
        await self._waiting.put(None)

    async def _reply(self, data: bytes | str) -> bytes:
        request: Message = {}
        try:
            request = wire.read_request(data)
            kind = "target.observation" if request["type"] == "target.observe" else request["type"]
            return wire.write_reply(request, kind, await self._answer(request))
        except Exception as error:
            # An environment may raise anything, and the next session can still reset it.
            return wire.write_reply(
                request, wire.ERROR, {"error_code": type(error).__name__, "message": str(error)}
            )

    async def _answer(self, request: Message) -> Message:
        body = self._body
        match request["type"]:
            case "target.describe":
                return {"action_contract": {"shape": ["T", len(body.low)], "dtype": "float32"}}
            case "target.configure_session" | "target.start_session":
                return {}
            case "target.observe":
                return wire.write_frame(body.observe())
            case "target.reset":
                seed = wire.read_seed(request["payload"])
                await self._take_turn()
                body.reset(seed, request.get("session_id"))
                return wire.write_frame(body.observe())
            case "target.action_chunk":
                await self._take_turn()
                return await self._run(request["payload"])
            case "target.execution_status":
                return self._status()
            case "target.cancel":
                return {"cancelled": True}
            case "target.close":
                self._give_turn()
                return {"closed": True}
            case "target.audit":
                return asdict(body.audit())
        raise ValueError(f"there is no request {request['type']!r:.80}")

    async def _run(self, payload: Message) -> Message:
        rows = wire.read_rows(payload.get("actions"))
        self._body.check(rows)
        for row in rows:
            # Lets a cancel in. Any other request, or the end of the link, stops the chunk too.
            await asyncio.sleep(self._target.row_s)
            if not self._waiting.empty() or self._body.is_audited:
                return {"accepted": False, "safety_status": "stopped"}
            if self._body.is_out_of_steps:
                break
            self._body.step(row)
        return {"accepted": True, **self._status(), "obs": wire.write_frame(self._body.observe())}

    def _status(self) -> Message:
        return {"success": False, "done": self._body.is_out_of_steps}

    async def _take_turn(self) -> None:
        if not self._has_turn:
            try:
                await asyncio.wait_for(self._target.turn.acquire(), HANDOVER_S)
            except asyncio.TimeoutError:  # noqa: UP041 (not yet the built-in one in Python 3.10)
                raise ValueError("another session is using this environment") from None
            self._has_turn = True

    def _give_turn(self) -> None:
        if self._has_turn:
            self._has_turn = False
            self._target.turn.release()
