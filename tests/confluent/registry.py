"""A stand-in for Confluent's schema registry on loopback, with what its clients use of the REST interface."""

import json
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from mock_server import MockServer, Reply, Request
from processes import wait_for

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


class Registry(MockServer):
    """Each context numbers its schemas from 1. A schema is given back in the form in which it came."""

    def __init__(self) -> None:
        super().__init__()
        self.versions: list[Version] = []
        self.is_down = False
        self.incompatible: set[str] = set()
        """Subjects that take no new version."""
        self.serialize: Callable[[Json], str] | None = None
        """Gives the descriptor of a Protobuf schema in base64, for clients that ask for that form."""

    def wait_for_requests(self, count: int) -> None:
        wait_for(lambda: len(self.requests) >= count, lambda: "\n".join(map(str, self.requests)))

    def versions_of(self, subject: str, context: str = ".") -> list[Version]:
        place = _qualified(subject, context)
        return [each for each in self.versions if (each.context, each.subject) == place]

    def _serve(self, request: Request) -> Reply:
        status, reply = self._answer(request)
        return Reply(
            status, json.dumps(reply).encode(), {"Content-Type": "application/vnd.schemaregistry.v1+json"}
        )

    def _answer(self, request: Request) -> Answer:
        if self.is_down:
            return 503, {"error_code": 503, "message": "Service Unavailable"}
        path = [unquote(part) for part in request.path.strip("/").split("/")]
        context = "."
        if path[0] == "contexts" and len(path) > 2:
            context, path = path[1], path[2:]
        hint, body = request.query.get("subject", ""), json.loads(request.body or "{}")
        status, reply = self._route([request.method, *path], hint, context, body)
        wants_descriptor = request.query.get("format") == "serialized"
        if self.serialize and wants_descriptor and reply.get("schemaType") == "PROTOBUF":
            reply["schema"] = self.serialize(reply)
        return status, reply

    def _route(self, request: list[str], hint: str, context: str, body: Json) -> Answer:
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
