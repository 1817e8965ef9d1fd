"""S3, the token service and the metadata service on loopback.

S3 is moto's server. The proxy in front of it adds what that lacks: it checks each signature as botocore would
make it, and gives listings in short pages.
"""

import hashlib
import json
import logging
import re
import threading
from contextlib import closing
from datetime import UTC, datetime, timedelta
from http.client import HTTPConnection
from urllib.parse import parse_qsl, quote, unquote

from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.config import Config
from botocore.credentials import Credentials
from botocore.session import Session
from moto.server import create_backend_app
from werkzeug.serving import make_server

from mock_server import MockServer, Reply, Request

BUCKET = "bucket"
PAGE = 3
ROLE = "arn:aws:iam::123456789012:role/reader"

SECRET = "s3cr3t"
"""Every secret and token has this in it, so that a test can look for them all in a message."""


def error(status: int, code: str, more: str = "") -> Reply:
    return Reply(
        status, f"<Error><Code>{code}</Code><Message>It went wrong.</Message>{more}</Error>".encode()
    )


class Keys:
    """The credentials that are valid."""

    def __init__(self) -> None:
        self.valid: dict[str, Credentials] = {}
        self.expired: set[str] = set()

    def issue(self, name: str, *, temporary: bool = False) -> Credentials:
        token = f"{SECRET}+token/{name}==" if temporary else None
        self.valid[name] = Credentials(name, f"{SECRET}/key+{name}", token)
        return self.valid[name]

    def refusal(self, request: Request, service: str, region: str | None) -> Reply | None:
        signed = re.fullmatch(
            r"AWS4-HMAC-SHA256 Credential=([^/]+)/\d+/([^/]+)/([^/]+)/aws4_request, ?"
            r"SignedHeaders=([^,]+), ?Signature=(\w+)",
            request.headers.get("authorization", ""),
        )
        if not signed:
            return error(403, "AccessDenied")
        name, signed_region, signed_service, header_list, signature = signed.groups()
        token = request.headers.get("x-amz-security-token")
        if name not in self.valid or token != self.valid[name].token:
            return error(403, "InvalidAccessKeyId")
        # Amazon's errors repeat the token too.
        if name in self.expired:
            return error(400, "ExpiredToken", f"<Token-0>{token}</Token-0>")
        if region and signed_region != region:
            refusal = error(400, "AuthorizationHeaderMalformed", f"<Region>{region}</Region>")
            refusal.headers["x-amz-bucket-region"] = region
            return refusal

        names = header_list.split(";")
        copy = AWSRequest(
            request.method,
            f"http://{request.headers['host']}{quote(unquote(request.path), safe='/~')}",
            {header: request.headers.get(header, "") for header in names},
            params=request.query,
        )
        copy.context["timestamp"] = request.headers["x-amz-date"]
        signer = S3SigV4Auth(self.valid[name], service, signed_region)
        expected = signer.signature(signer.string_to_sign(copy, signer.canonical_request(copy)), copy)
        is_whole = request.headers["x-amz-content-sha256"] == hashlib.sha256(request.body).hexdigest()
        unsigned = [
            header for header in request.headers if header.startswith("x-amz-") and header not in names
        ]
        if signature == expected and signed_service == service and is_whole and not unsigned:
            return None
        return error(403, "SignatureDoesNotMatch", f"<CanonicalRequest>{token}</CanonicalRequest>")


class Moto:
    """One serves all the tests of a module."""

    def __init__(self) -> None:
        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        self._server = make_server("127.0.0.1", 0, create_backend_app("s3"), threaded=True)
        self.port: int = self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=(0.01,)).start()

        # It is given all that it might otherwise look for, in this machine's files or at a metadata service.
        session = Session(session_vars={"profile": (None, None, None, None)})
        for variable in ("config_file", "credentials_file"):
            session.set_config_variable(variable, "/dev/null")
        self.client = session.create_client(
            "s3",
            "us-east-1",
            endpoint_url=f"http://127.0.0.1:{self.port}",
            aws_access_key_id="test",
            aws_secret_access_key="test",
            config=Config(proxies={}, defaults_mode="legacy", request_checksum_calculation="when_required"),
        )
        self.client.create_bucket(Bucket=BUCKET)

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def put(self, key: str, data: str | bytes, **options: str) -> None:
        self.client.put_object(Bucket=BUCKET, Key=key, Body=data, **options)

    def get(self, key: str) -> bytes:
        return bytes(self.client.get_object(Bucket=BUCKET, Key=key)["Body"].read())

    def names(self, prefix: str = "") -> list[str]:
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=BUCKET, Prefix=prefix)
        return [item["Key"] for page in pages for item in page.get("Contents", [])]

    def open_uploads(self) -> list[dict[str, str]]:
        return list(self.client.list_multipart_uploads(Bucket=BUCKET).get("Uploads", []))

    def clear(self) -> None:
        for key in self.names():
            self.client.delete_object(Bucket=BUCKET, Key=key)
        for upload in self.open_uploads():
            self.client.abort_multipart_upload(Bucket=BUCKET, Key=upload["Key"], UploadId=upload["UploadId"])


class S3(MockServer):
    def __init__(self, moto: Moto, keys: Keys) -> None:
        self.region: str | None = None
        """That of the bucket, if requests must be signed for it."""
        self._moto = moto
        self._keys = keys
        super().__init__()

    def signers(self) -> set[str]:
        found = (re.search("Credential=([^/]+)", r.headers.get("authorization", "")) for r in self.requests)
        return {match[1] if match else "nobody" for match in found}

    def _serve(self, request: Request) -> Reply:
        may_be_public = "authorization" not in request.headers and request.path.startswith(
            f"/{BUCKET}/public/"
        )
        if not may_be_public and (refusal := self._keys.refusal(request, "s3", self.region)):
            return refusal
        return self.forward(request)

    def forward(self, request: Request) -> Reply:
        target = request.target + (f"&max-keys={PAGE}" if "list-type" in request.query else "")
        headers = {name: value for name, value in request.headers.items() if name not in ("host", "expect")}
        with closing(HTTPConnection("127.0.0.1", self._moto.port)) as connection:
            connection.request(request.method, target, request.body, headers)
            answer = connection.getresponse()
            passed = {
                name.title(): value for name, value in answer.getheaders() if name.lower() != "connection"
            }
            return Reply(answer.status, answer.read(), passed)


def _expiry(lifetime: timedelta) -> str:
    return (datetime.now(UTC) + lifetime).strftime("%Y-%m-%dT%H:%M:%SZ")


class TokenService(MockServer):
    """It gives the role to one web identity, and to whoever signs, with the keys `role1` and so on."""

    IDENTITY = f"{SECRET}.web+identity"

    def __init__(self, keys: Keys) -> None:
        self.lifetime = timedelta(hours=1)
        self.forms: list[dict[str, str]] = []
        self._keys = keys
        super().__init__()

    def _serve(self, request: Request) -> Reply:
        form = dict(parse_qsl(request.body.decode()))
        action = form["Action"]
        if action == "AssumeRole":
            refusal = self._keys.refusal(request, "sts", None)
        else:
            refusal = (
                None if form["WebIdentityToken"] == self.IDENTITY else error(400, "InvalidIdentityToken")
            )
        if refusal := refusal or (None if form["RoleArn"] == ROLE else error(403, "AccessDenied")):
            return Reply(refusal.status, b"<ErrorResponse>" + refusal.body + b"</ErrorResponse>")
        self.forms.append(form)
        key = self._keys.issue(f"role{len(self.forms)}", temporary=True)
        body = f"""<{action}Response xmlns="https://sts.amazonaws.com/doc/2011-06-15/">
          <{action}Result><Credentials>
            <AccessKeyId>{key.access_key}</AccessKeyId><SecretAccessKey>{key.secret_key}</SecretAccessKey>
            <SessionToken>{key.token}</SessionToken><Expiration>{_expiry(self.lifetime)}</Expiration>
          </Credentials></{action}Result></{action}Response>"""
        return Reply(200, body.encode())


class MetadataService(MockServer):
    """An instance's, which wants a session's token, and at `/container` a container's."""

    TOKEN = f"{SECRET}-metadata"

    def __init__(self, keys: Keys) -> None:
        self._keys = keys
        super().__init__()

    def _serve(self, request: Request) -> Reply:
        roles = "/latest/meta-data/iam/security-credentials/"
        path = request.path
        if (request.method, path) == ("PUT", "/latest/api/token"):
            return Reply(200, self.TOKEN.encode())
        if (
            request.headers.get("authorization" if path == "/container" else "x-aws-ec2-metadata-token")
            != self.TOKEN
        ):
            return Reply(401)
        if path == roles:
            return Reply(200, b"instance")
        key = self._keys.issue(path.rpartition("/")[2], temporary=True)
        said = {"AccessKeyId": key.access_key, "SecretAccessKey": key.secret_key, "Token": key.token}
        return Reply(200, json.dumps(said | {"Expiration": _expiry(timedelta(hours=6))}).encode())
