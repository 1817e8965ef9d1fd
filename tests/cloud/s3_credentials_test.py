import json
from datetime import timedelta

from lines import json_lines
from mock_aws import ROLE, SECRET, MetadataService, TokenService, error
from mock_server import HANG_UP
from s3_support import S3Test, variables_of
from support import numbered

INPUT = "--input s3://bucket/a.jsonl"
ROWS = numbered(1000, padding=200)


class Credentials(S3Test):
    def setUp(self):
        super().setUp()
        self.moto.put("a.jsonl", json_lines(ROWS))
        (self.directory / ".aws").mkdir()

    def log_in(self):
        """Each test does that in its own way."""

    def expect_signers(self, *names, flags=""):
        self.s3.requests.clear()
        self.assertEqual(self.rows_of(f"{INPUT} {flags}"), ROWS)
        self.assertEqual(self.s3.signers(), set(names))

    def settings_of(self, name, **options):
        variables = variables_of(self.keys.issue(name, **options))
        return "".join(f"{variable.lower()} = {value}\n" for variable, value in variables.items())

    def use_web_identity(self, token=TokenService.IDENTITY):
        self.write(".aws/token", token + "\n")
        self.environment |= {"AWS_WEB_IDENTITY_TOKEN_FILE": ".aws/token", "AWS_ROLE_ARN": ROLE}

    def test_variables_serve_with_or_without_a_session(self):
        self.environment |= variables_of(self.keys.issue("lasting"))
        self.expect_signers("lasting")
        self.environment |= variables_of(self.keys.issue("session", temporary=True))
        self.expect_signers("session")

    def test_the_flag_comes_before_variables_and_those_before_profiles(self):
        usual, work = self.settings_of("usual"), self.settings_of("work", temporary=True)
        self.write(".aws/credentials", f"# Mine\n[default]\n{usual}\n[work]\n{work}")
        self.write(
            ".aws/config",
            f"[profile other]\ns3 =\n  region = x\nregion = eu-west-1\n; Keys\n{self.settings_of('other')}",
        )
        self.expect_signers("usual")
        self.environment["AWS_PROFILE"] = "work"
        self.expect_signers("work")
        self.environment |= variables_of(self.keys.issue("variable"))
        self.expect_signers("variable")
        self.expect_signers("other", flags="--s3-profile other")
        self.assertIn("/eu-west-1/s3/", self.s3.requests[0].headers["authorization"])
        self.expect_failure(2, f"{INPUT} --s3-profile wrok", 'no AWS profile "wrok"', "work")

    def test_a_malformed_file_is_named_without_its_text(self):
        self.write(".aws/credentials", f"[default]\n{SECRET}\n")
        self.expect_failure(2, INPUT, ".aws/credentials, line 2")

    def test_a_profile_may_run_a_program(self):
        key = self.keys.issue("process", temporary=True)
        said = {"AccessKeyId": key.access_key, "SecretAccessKey": key.secret_key, "SessionToken": key.token}
        self.write(".aws/keys.json", json.dumps({"Version": 1} | said))
        self.write(".aws/config", "[default]\ncredential_process = cat .aws/keys.json\n")
        self.expect_signers("process")
        self.write(".aws/keys.json", SECRET)
        self.expect_failure(1, INPUT, "credential_process gave no JSON")

    def test_a_profile_may_assume_a_role(self):
        self.write(".aws/credentials", f"[base]\n{self.settings_of('base', temporary=True)}")
        self.write(".aws/config", f"[default]\nrole_arn = {ROLE}\nsource_profile = base\nexternal_id = a&b\n")
        self.expect_signers("role1")
        self.assertEqual(self.sts.forms[0]["ExternalId"], "a&b")

    def test_a_profile_that_needs_other_tools_is_not_taken_for_anonymous(self):
        self.write(".aws/config", "[default]\nsso_account_id = 1\n")
        self.expect_failure(2, INPUT, "credential_process")
        self.assertEqual(self.s3.requests, [])

    def test_a_web_identity_is_exchanged_once(self):
        self.use_web_identity()
        self.sts.interpose("", error(503, "Unavailable"), HANG_UP)
        self.expect_signers("role1")

        del self.environment["AWS_WEB_IDENTITY_TOKEN_FILE"]
        self.write(".aws/config", f"[default]\nrole_arn = {ROLE}\nweb_identity_token_file = .aws/token\n")
        self.expect_signers("role2")

    def test_a_refused_identity_is_not_shown(self):
        self.use_web_identity(f"{SECRET}.forged")
        self.expect_failure(1, INPUT, "refuses the role", "InvalidIdentityToken")

    def test_passing_trouble_of_the_token_service_is_outlasted(self):
        self.use_web_identity()
        self.sts.interpose("", error(400, "Throttling"), error(400, "IDPCommunicationError"))
        self.expect_signers("role1")

    def test_keys_are_renewed_when_they_are_due(self):
        self.use_web_identity()
        self.sts.lifetime = timedelta()
        self.assertEqual(self.rows_of(INPUT), ROWS)
        self.assertGreater(len(self.s3.signers()), 2)

    def test_keys_are_renewed_when_the_server_says_that_they_have_expired(self):
        def expire(request, serve):
            self.keys.expired.add(f"role{len(self.sts.forms)}")
            return serve(request)

        self.use_web_identity()
        self.s3.interpose("GET", None, expire)
        self.expect_signers("role1", "role2")
        # The answer to this has no body that could say why.
        self.s3.interpose("HEAD", expire)
        self.expect_signers("role3", "role4")

    def test_refusals_show_no_secret(self):
        self.environment |= variables_of(self.keys.issue("user", temporary=True))
        self.keys.expired.add("user")
        self.expect_failure(1, "--input s3://bucket/*", "ExpiredToken")
        self.keys.expired.clear()
        self.environment["AWS_SECRET_ACCESS_KEY"] = f"{SECRET}-wrong"
        self.expect_failure(1, "--input s3://bucket/*", "SignatureDoesNotMatch", "check the credentials")
        self.expect_failure(1, INPUT, "cannot read s3://bucket/a.jsonl", "HTTP 403")
        self.environment["AWS_SECRET_ACCESS_KEY"] = ""
        self.expect_failure(2, INPUT, "incomplete")

    def test_a_secret_in_an_address_is_not_repeated(self):
        self.expect_failure(2, f"--input s3://id:{SECRET}@bucket/a.jsonl", "no user or key")
        self.expect_failure(2, f"--input s3://id:{SECRET}/x@bucket/a.jsonl", "no user or key")
        self.expect_failure(2, f"--input - --output s3://id:{SECRET}@bucket/a.jsonl", "no user or key")
        self.expect_failure(2, f"{INPUT} --s3-endpoint http://id:{SECRET}@{self.s3.url[7:]}", "malformed")

    def test_without_credentials_requests_are_anonymous_and_no_metadata_service_is_asked(self):
        self.environment["AWS_CONTAINER_CREDENTIALS_FULL_URI"] = f"{self.metadata.url}/container"
        self.moto.put("public/a.jsonl", '{"n":1}', ACL="public-read")
        self.assertEqual(self.rows_of("--input s3://bucket/public/a.jsonl"), [{"n": 1}])
        self.expect_failure(1, INPUT, "AWS_ACCESS_KEY_ID", "--s3-profile", "--s3-instance-credentials")
        self.assertEqual(self.s3.signers(), {"nobody"})
        self.assertEqual(self.metadata.requests, [])

    def test_the_metadata_service_is_asked_if_the_user_says_so_and_nothing_else_serves(self):
        flags = "--s3-instance-credentials"
        self.expect_signers("instance", flags=flags)
        self.environment["AWS_CONTAINER_CREDENTIALS_FULL_URI"] = f"{self.metadata.url}/container"
        self.environment["AWS_CONTAINER_AUTHORIZATION_TOKEN"] = MetadataService.TOKEN
        self.expect_signers("container", flags=flags)

        self.metadata.requests.clear()
        self.environment |= variables_of(self.keys.issue("user"))
        self.expect_signers("user", flags=flags)
