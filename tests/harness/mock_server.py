"""An HTTP server on loopback that records its requests, and has the faults that a test gives it."""

import re
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    method: str
    path: str
    query: dict[str, str]
    headers: dict[str, str]
    body: bytes
    target: str
    """The path and the query as they were sent."""

    def __str__(self) -> str:
        return f"{self.method} {self.path}?" + "&".join(
            f"{name}={value}" for name, value in self.query.items()
        )


@dataclass
class Reply:
    status: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)
    cut_at: int | None = None
    """The connection breaks after this much of the body."""


HANG_UP = Reply(0)
NOT_HTTP = Reply(0, b"220 This is another kind of server.\r\n")

Fault = Callable[[Request, Callable[[Request], Reply]], Reply]
"""Answers in the service's place. It is given the request, and the means to have it served."""


class MockServer(ABC):
    def __init__(self) -> None:
        self.requests: list[Request] = []
        self._faults: list[tuple[str, Fault | None]] = []
        self._lock = threading.Lock()
        self._server = _Server(self)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,)).start()

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def interpose(self, pattern: str, *faults: Fault | Reply | None) -> None:
        """The next requests that match get one each. `None` lets one pass."""
        for fault in faults:
            self._faults.append((pattern, _always(fault) if isinstance(fault, Reply) else fault))

    def forget_faults(self) -> None:
        with self._lock:
            self._faults.clear()

    def unused_faults(self) -> int:
        return len(self._faults)

    def asked(self, pattern: str) -> list[Request]:
        return [request for request in self.requests if re.search(pattern, str(request))]

    def answer(self, request: Request) -> Reply:
        with self._lock:
            self.requests.append(request)
            for index, (pattern, fault) in enumerate(self._faults):
                if re.search(pattern, str(request)):
                    del self._faults[index]
                    return fault(request, self._serve) if fault else self._serve(request)
            return self._serve(request)

    @abstractmethod
    def _serve(self, request: Request) -> Reply: ...


def _always(reply: Reply) -> Fault:
    return lambda _request, _serve: reply


class _Server(ThreadingHTTPServer):
    def __init__(self, mock: MockServer) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.mock = mock


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def handle(self) -> None:
        with suppress(ConnectionError):  # Tests kill the client.
            super().handle()

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        headers = {name.lower(): value for name, value in self.headers.items()}
        size = int(headers.get("content-length", 0))
        body = self.rfile.read(size)
        if len(body) < size:
            raise ConnectionError
        reply = self.server.mock.answer(
            Request(self.command, url.path, dict(parse_qsl(url.query, True)), headers, body, self.path)
        )
        self.close_connection = reply.status == 0 or reply.cut_at is not None
        if reply.status == 0:
            self.wfile.write(reply.body)
            return
        self.send_response_only(reply.status)
        for name, value in ({"Content-Length": str(len(reply.body))} | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(reply.body[: reply.cut_at])

    do_DELETE = do_HEAD = do_POST = do_PUT = do_GET
