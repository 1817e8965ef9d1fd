"""Cloud Storage, BigQuery and the token service on loopback, with the rules and faults that emulators lack.

It pages listings, knows generations, checks tokens, and runs no two jobs with one id.
"""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from email import message_from_bytes
from typing import Any
from urllib.parse import unquote

from mock_server import MockServer, Reply, Request

Json = dict[str, Any]

PAGE = 3
LOCATION = "europe-west6"


def ok(value: Json) -> Reply:
    return Reply(200, json.dumps(value).encode())


def error(status: int, reason: str = "", message: str = "It went wrong.") -> Reply:
    said = {"code": status, "message": message, "errors": [{"message": message, "reason": reason}]}
    return Reply(status, json.dumps({"error": said}).encode())


@dataclass
class Blob:
    data: bytes
    generation: int
    encoding: str


@dataclass
class Table:
    fields: list[Json]
    rows: list[Json] = field(default_factory=list)
    policies: tuple[str, ...] = ()
    kind: str = "TABLE"


@dataclass
class Upload:
    metadata: Json
    size: int
    data: bytes = b""
    reply: Reply | None = None


class Google(MockServer):
    """It has the bucket `b`, and the dataset `d` in the project `p`."""

    def __init__(self) -> None:
        self.blobs: dict[str, Blob] = {}
        self.tables: dict[str, Table] = {}
        self.jobs: dict[str, Json] = {}
        self.uploads: dict[str, Upload] = {}
        self.job_errors: list[list[Json]] = []
        """The next jobs fail with these."""
        self.tokens: set[str] | None = None
        """Those that it accepts, unless it lets anyone in."""
        self.is_down = False
        super().__init__()

    def put(self, name: str, data: str | bytes, encoding: str = "") -> None:
        generation = self.blobs[name].generation + 1 if name in self.blobs else 2**60
        self.blobs[name] = Blob(data.encode() if isinstance(data, str) else data, generation, encoding)

    def _serve(self, request: Request) -> Reply:
        if self.is_down:
            return error(503)
        token = request.headers.get("authorization", "").removeprefix("Bearer ")
        if self.tokens is not None and token not in self.tokens:
            return error(401, "authError", "Invalid Credentials")
        routes: dict[str, Callable[..., Reply]] = {
            "GET /storage/v1/b/b/o": self._list,
            "GET /storage/v1/b/b/o/([^/]+)": self._object,
            "DELETE /storage/v1/b/b/o/([^/]+)": self._remove,
            "POST /upload/storage/v1/b/b/o": self._open_object,
            "PUT /upload/storage/v1/b/b/o": self._upload,
            "GET /bigquery/v2/projects/p/datasets/d": lambda _: ok({"location": LOCATION}),
            "GET /bigquery/v2/projects/p/datasets/d/tables/([^/]+)": self._table,
            "GET /bigquery/v2/projects/p/jobs/([^/]+)": self._job,
            "POST /upload/bigquery/v2/projects/p/jobs": self._open_upload,
            "PUT /upload/bigquery/v2/projects/p/jobs": self._upload,
        }
        for pattern, route in routes.items():
            if found := re.fullmatch(pattern, f"{request.method} {request.path}"):
                return route(request, *map(unquote, found.groups()))
        return error(404, "notFound")

    def _describe(self, name: str) -> Json:
        blob = self.blobs[name]
        item = {"name": name, "generation": str(blob.generation), "size": str(len(blob.data))}
        return item | ({"contentEncoding": blob.encoding} if blob.encoding else {})

    def _list(self, request: Request) -> Reply:
        prefix, start = request.query["prefix"], int(request.query.get("pageToken", "+&0")[2:])
        names = sorted(name for name in self.blobs if name.startswith(prefix))
        # As at Google, a page may be empty and yet not the last.
        page = [
            n
            for n in names[start : start + PAGE]
            if "delimiter" not in request.query or "/" not in n[len(prefix) :]
        ]
        more = {"nextPageToken": f"+&{start + PAGE}"} if start + PAGE < len(names) else {}
        return ok(({"items": [self._describe(name) for name in page]} if page else {}) | more)

    def _object(self, request: Request, name: str) -> Reply:
        blob = self.blobs.get(name)
        if not blob or int(request.query.get("generation", blob.generation)) != blob.generation:
            return error(404, "notFound")
        if request.query.get("alt") != "media":
            return ok(self._describe(name))
        if blob.encoding and request.headers.get("accept-encoding") != blob.encoding:
            return Reply(200, b"unpacked, and not the range")
        first, last = map(int, request.headers["range"].removeprefix("bytes=").split("-"))
        return Reply(
            206, blob.data[first : last + 1], {"Content-Range": f"bytes {first}-{last}/{len(blob.data)}"}
        )

    def _remove(self, _: Request, name: str) -> Reply:
        return Reply(204, b"") if self.blobs.pop(name, None) else error(404, "notFound")

    def _table(self, _: Request, name: str) -> Reply:
        if name not in self.tables:
            return error(404, "notFound")
        table = self.tables[name]
        return ok({"type": table.kind, "numRows": str(len(table.rows)), "schema": {"fields": table.fields}})

    def _job(self, request: Request, name: str) -> Reply:
        is_found = name in self.jobs and request.query.get("location") == LOCATION
        return ok(self.jobs[name]) if is_found else error(404, "notFound")

    def _open_upload(self, request: Request) -> Reply:
        if request.query["uploadType"] == "multipart":
            head = f"Content-Type: {request.headers['content-type']}\r\n\r\n".encode()
            _, job, data = (
                str(part.get_payload()) for part in message_from_bytes(head + request.body).walk()
            )
            return self._run(json.loads(job), data.encode())
        return self._open_session(request)

    def _open_object(self, request: Request) -> Reply:
        if request.query["uploadType"] == "media":
            return self._store({"name": request.query["name"]}, request.body)
        return self._open_session(request)

    def _store(self, metadata: Json, data: bytes) -> Reply:
        self.put(metadata["name"], data)
        return ok(self._describe(metadata["name"]))

    def _open_session(self, request: Request) -> Reply:
        key = str(len(self.requests))
        self.uploads[key] = Upload(json.loads(request.body), int(request.headers["x-upload-content-length"]))
        return Reply(
            200, headers={"Location": f"{self.url}{request.path}?uploadType=resumable&upload_id={key}"}
        )

    def _upload(self, request: Request) -> Reply:
        upload = self.uploads.get(request.query["upload_id"])
        if not upload or upload.reply:
            return (upload and upload.reply) or error(404, "notFound")
        if request.body and not request.headers["content-range"].startswith(f"bytes {len(upload.data)}-"):
            return error(400, "badRequest", "The piece is out of order.")
        upload.data += request.body
        if len(upload.data) < upload.size:
            return Reply(308, headers={"Range": f"bytes=0-{len(upload.data) - 1}"} if upload.data else {})
        finish = self._store if "/storage/" in request.path else self._run
        upload.reply = finish(upload.metadata, upload.data)
        return upload.reply

    def _run(self, job: Json, data: bytes) -> Reply:
        name = job["jobReference"]["jobId"]
        if name in self.jobs:
            return error(409, "duplicate", f"Already Exists: Job {name}")
        errors = self.job_errors.pop(0) if self.job_errors else self._load(job["configuration"]["load"], data)
        failure = {"errorResult": errors[0], "errors": errors} if errors else {}
        self.jobs[name] = job | {"status": {"state": "DONE"} | failure}
        return ok(job | {"status": {"state": "RUNNING"}})

    def _load(self, load: Json, data: bytes) -> list[Json]:
        name = load["destinationTable"]["tableId"]
        if name not in self.tables and load["createDisposition"] == "CREATE_NEVER":
            return [{"reason": "notFound", "message": f"Not found: Table {name}"}]
        if name not in self.tables or load["writeDisposition"] == "WRITE_TRUNCATE":
            self.tables[name] = Table(load["schema"]["fields"])
        if load["writeDisposition"] == "WRITE_TRUNCATE_DATA":
            self.tables[name].rows = []
        self.tables[name].rows += map(json.loads, data.splitlines())
        return []
