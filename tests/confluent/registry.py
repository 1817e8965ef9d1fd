"""A stand-in for Confluent's schema registry on loopback, with what its clients use of the REST interface."""

import json
import threading
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

Json = dict[str, Any]
Answer = tuple[int, Any]


@dataclass
class Version:
    context: str
    subject: str
    version: int
    id: int
    schema: Json
    """Its `schema`, `schemaType` and `references`."""

    @property
    def guid(self) -> str:
        return str(uuid.uuid5(uuid.NAMESPACE_OID, json.dumps(self.schema, sort_keys=True)))

    def entry(self) -> Json:
        subject = self.subject if self.context == "." else f":{self.context}:{self.subject}"
        return self.schema | {"subject": subject, "version": self.version, "id": self.id, "guid": self.guid}


class Registry:
    """Each context numbers its schemas from 1. A schema is given back in the form in which it came."""

    def __init__(self) -> None:
        self.versions: list[Version] = []
        self.requests: list[str] = []
        self.is_down = False
        self.incompatible: set[str] = set()
        """Subjects that take no new version."""
        self.serialize: Callable[[Json], str] | None = None
        """Gives the descriptor of a Protobuf schema in base64, for clients that ask for that form."""
        self._asked = threading.Condition()
        self._server = _Server(self)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,)).start()

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def wait_for_requests(self, count: int) -> None:
        with self._asked:
            if not self._asked.wait_for(lambda: len(self.requests) >= count, timeout=90):
                raise TimeoutError(f"the registry was asked only {self.requests}")

    def versions_of(self, subject: str, context: str = ".") -> list[Version]:
        place = _qualified(subject, context)
        return [each for each in self.versions if (each.context, each.subject) == place]

    def answer(self, method: str, target: str, body: Json) -> Answer:
        url = urlsplit(target)
        path = [unquote(part) for part in url.path.strip("/").split("/")]
        query = dict(parse_qsl(url.query))
        context = "."
        if path[0] == "contexts" and len(path) > 2:
            context, path = path[1], path[2:]
        with self._asked:
            self.requests.append(f"{method} {target}")
            self._asked.notify_all()
            if self.is_down:
                return 503, {"error_code": 503, "message": "Service Unavailable"}
            status, reply = self._serve([method, *path], query.get("subject", ""), context, body)
        if self.serialize and query.get("format") == "serialized" and reply.get("schemaType") == "PROTOBUF":
            reply["schema"] = self.serialize(reply)
        return status, reply

    def _serve(self, request: list[str], hint: str, context: str, body: Json) -> Answer:
        match request:
            case ["GET", "schemas", "ids", number]:
                return _first(self._numbered(int(number), hint, context), 40403)
            case ["GET", "schemas", "guids", guid]:
                return _first([each for each in self.versions if each.guid == guid], 40403)
            case ["GET", "subjects", subject, "versions"]:
                versions = self.versions_of(subject, context)
                return (200, [each.version for each in versions]) if versions else _first([], 40401)
            case ["GET", "subjects", subject, "versions", version]:
                versions = self.versions_of(subject, context)
                is_latest = version in ("latest", "-1")
                return _first(versions[-1:] if is_latest else versions[int(version) - 1 :], 40402)
            case ["POST", "subjects", subject]:
                return _first(_holding(self.versions_of(subject, context), body), 40403)
            case ["POST", "subjects", subject, "versions"]:
                return self._register(subject, context, body)
        return 404, {"error_code": 404, "message": "HTTP 404 Not Found"}

    def _numbered(self, number: int, subject: str, context: str) -> list[Version]:
        """A subject that the context lacks is looked for in the others, and then no longer counts."""
        context, subject = _qualified(subject, context)
        numbered = [each for each in self.versions if each.id == number]
        here = [each for each in numbered if each.context == context]
        return [
            each for each in here + (numbered if context == "." else []) if each.subject == subject
        ] + here

    def _register(self, subject: str, context: str, body: Json) -> Answer:
        context, subject = _qualified(subject, context)
        versions = self.versions_of(subject, context)
        if known := _holding(versions, body):
            return 200, known[0].entry()
        if subject in self.incompatible:
            return 409, {"error_code": 409, "message": "Schema being registered is incompatible"}
        for reference in body.get("references") or []:
            if reference["version"] > len(self.versions_of(reference["subject"], context)):
                return 422, {"error_code": 42201, "message": f"Invalid schema: no {reference['subject']}"}
        here = [each for each in self.versions if each.context == context]
        same = _holding(here, body)
        number = same[0].id if same else max((each.id for each in here), default=0) + 1
        self.versions.append(Version(context, subject, len(versions) + 1, number, _schema_in(body)))
        return 200, self.versions[-1].entry()


def _qualified(subject: str, context: str) -> tuple[str, str]:
    if subject.startswith(":."):
        _, context, subject = subject.split(":", 2)
    return context, subject


def _schema_in(body: Json) -> Json:
    return {
        "schema": body["schema"],
        "schemaType": body.get("schemaType") or "AVRO",
        "references": body.get("references") or [],
    }


def _holding(versions: list[Version], body: Json) -> list[Version]:
    return [each for each in versions if each.schema == _schema_in(body)]


def _first(versions: list[Version], error_code: int) -> Answer:
    return (
        (200, versions[0].entry()) if versions else (404, {"error_code": error_code, "message": "Not found"})
    )


class _Server(ThreadingHTTPServer):
    def __init__(self, registry: Registry) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.registry = registry


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def handle(self) -> None:
        with suppress(ConnectionError):  # Tests kill the client.
            super().handle()

    def do_GET(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        status, reply = self.server.registry.answer(self.command, self.path, body)
        text = json.dumps(reply).encode()
        self.send_response_only(status)
        self.send_header("Content-Type", "application/vnd.schemaregistry.v1+json")
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    do_POST = do_GET
