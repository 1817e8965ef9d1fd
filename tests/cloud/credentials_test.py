import base64
import json
import subprocess
from urllib.parse import parse_qsl

from mock_google import Google, error, ok
from mock_server import Reply
from support import MockTest

READ = "--input gs://b/a.txt"


def decoded(part):
    return base64.urlsafe_b64decode(part + "==")


def granted(token, life=3600):
    return ok({"access_token": token, "expires_in": life})


class Credentials(MockTest):
    def setUp(self):
        super().setUp()
        self.google.put("a.txt", "hello")
        self.google.tokens = {"s3cret"}

    def openssl(self, arguments, stdin=b""):
        command = ["openssl", *arguments.split()]
        return subprocess.run(
            command, cwd=self.directory, input=stdin, capture_output=True, check=True
        ).stdout

    def write_key(self, **fields):
        self.write("key.json", json.dumps({"token_uri": f"{self.google.url}/token"} | fields, indent=2))
        return f"{READ} --google-key-file key.json"

    def write_login(self):
        return self.write_key(
            type="authorized_user", client_id="id", client_secret="a&b", refresh_token="1//s3cret"
        )

    def forms(self):
        return [dict(parse_qsl(request.body.decode())) for request in self.google.asked("/token")]

    def test_without_any_the_error_names_the_flags(self):
        self.expect_failure(1, READ, "HTTP 401", "--google-key-file", "--google-token-command")

    def test_an_emulator_is_not_given_those_of_the_environment(self):
        self.environment["GOOGLE_OAUTH_ACCESS_TOKEN"] = "s3cret"
        self.expect_failure(1, READ, "HTTP 401")

    def test_a_token_reaches_no_message_or_file(self):
        outcome = self.succeed(
            f"tidemark run {READ} --google-token s3cret --state s --record r --summary sum.json"
        )
        kept = [path.read_bytes() for path in self.directory.rglob("*") if path.is_file()]
        self.assertNotIn(b"s3cret", b"".join([outcome.stderr.encode(), *kept]))
        self.assertNotIn(
            "s3cret", self.expect_failure(1, f"{READ} --google-token s3cret2", "Invalid Credentials")
        )
        self.assertNotIn(
            "s3cret", self.expect_failure(2, f"{READ} --google-token 's3cret\r\nA: b'", "one word")
        )

    def test_a_token_for_this_machine_passes_through_no_proxy(self):
        proxy = Google()
        self.addCleanup(proxy.close)
        self.environment["http_proxy"] = proxy.url
        self.assertEqual(self.rows_of(f"{READ} --google-token s3cret"), [{"line": "hello"}])
        self.assertEqual(proxy.requests, [])

    def test_a_command_runs_again_only_when_its_token_is_refused(self):
        self.write(
            "token.sh",
            "cat >/dev/null; echo >>runs; if [ -e old ]; then echo s3cret; else tee old <<E\nstale\nE\nfi",
        )
        flags = "--input - --output bigquery://p/d --table t --google-token-command 'sh token.sh'"
        self.rows_of(flags, '{"a":1}')
        self.assertEqual(self.google.tables["t"].rows, [{"a": 1}])
        self.assertEqual((self.directory / "runs").read_text(), "\n\n")

    def test_a_command_that_gives_no_token_fails_the_run(self):
        self.expect_failure(1, f"{READ} --google-token-command 'exit 3'", "status 3")
        self.assertNotIn(
            "s3cret", self.expect_failure(1, f"{READ} --google-token-command 'echo is s3cret'", "one word")
        )

    def test_a_service_account_signs_its_claims(self):
        pem = self.openssl("genpkey -algorithm RSA").decode()
        flags = self.write_key(
            type="service_account", client_email="a@p.test", private_key_id="7", private_key=pem
        )
        self.google.interpose("/token", error(503), granted("s3cret"))
        self.assertEqual(self.rows_of(flags), [{"line": "hello"}])

        form = self.forms()[-1]
        self.assertEqual(form["grant_type"], "urn:ietf:params:oauth:grant-type:jwt-bearer")
        self.assertRegex(form["assertion"], r"^[\w.-]+$")
        header, claims, signature = form["assertion"].split(".")
        self.write("key.pem", pem)
        self.assertEqual(
            decoded(signature), self.openssl("dgst -sha256 -sign key.pem", f"{header}.{claims}".encode())
        )
        self.assertEqual(json.loads(decoded(header)), {"alg": "RS256", "typ": "JWT", "kid": "7"})
        said = json.loads(decoded(claims))
        self.assertEqual(said.pop("exp") - said.pop("iat"), 3600)
        self.assertRegex(said.pop("scope"), "/auth/devstorage.read_only$")
        self.assertEqual(said, {"iss": "a@p.test", "aud": f"{self.google.url}/token"})

    def test_a_saved_login_is_refreshed_when_its_token_is_due(self):
        self.google.interpose("/token", granted("s3cret", life=0), granted("s3cret"))
        self.assertEqual(self.rows_of(self.write_login()), [{"line": "hello"}])
        form = {
            "grant_type": "refresh_token",
            "client_id": "id",
            "client_secret": "a&b",
            "refresh_token": "1//s3cret",
        }
        self.assertEqual(self.forms(), [form, form])

    def test_a_refused_key_is_explained(self):
        self.google.interpose(
            "/token", Reply(400, b'{"error":"invalid_grant","error_description":"Revoked."}')
        )
        self.assertNotIn(
            "s3cret", self.expect_failure(1, self.write_login(), "key.json", "invalid_grant: Revoked.")
        )

    def test_wrong_keys_are_refused_before_any_request(self):
        account = {"type": "service_account", "client_email": "a@p.test", "private_key_id": "7"}
        self.expect_failure(2, f"{READ} --google-key-file none.json", "none.json cannot be read")
        self.expect_failure(2, self.write_key(**account), '"private_key"')
        self.assertNotIn(
            "s3cret", self.expect_failure(2, self.write_key(**account, private_key="s3cret"), "no RSA key")
        )
        self.expect_failure(2, self.write_key(type="external_account"), "--google-token-command")
        self.expect_failure(2, f"{self.write_login()} --google-token s3cret", "only one")
        self.assertNotIn(
            "s3cret", self.expect_failure(2, f"""{READ} --google-key-file '{{"a":"s3cret"}}'""", "path")
        )
        self.assertEqual(self.google.requests, [])

    def test_flags_override_the_endpoints_of_the_environment(self):
        self.storage_url = self.bigquery_url = f"{self.google.url}/elsewhere"
        endpoints = f"--storage-endpoint {self.google.url} --bigquery-endpoint {self.google.url}/"
        self.rows_of(f"{READ} --output bigquery://p/d --table t --google-token s3cret {endpoints}")
        self.assertEqual(self.google.tables["t"].rows, [{"line": "hello"}])
