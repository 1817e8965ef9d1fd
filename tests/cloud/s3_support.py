"""Runs programs with every service of Amazon's that they might ask on loopback."""

from botocore.credentials import Credentials

from mock_aws import S3, SECRET, Keys, MetadataService, Moto, TokenService
from support import Outcome, ProgramTest


def variables_of(key: Credentials) -> dict[str, str]:
    variables = {"AWS_ACCESS_KEY_ID": key.access_key, "AWS_SECRET_ACCESS_KEY": key.secret_key}
    return variables | ({"AWS_SESSION_TOKEN": key.token} if key.token else {})


class S3Test(ProgramTest):
    """No test may show a secret or store one, or ask the metadata service unless it says so."""

    moto: Moto

    @classmethod
    def setUpClass(cls) -> None:
        cls.moto = Moto()
        cls.addClassCleanup(cls.moto.close)

    def setUp(self) -> None:
        super().setUp()
        self.moto.clear()
        self.keys = Keys()
        self.s3 = S3(self.moto, self.keys)
        self.sts = TokenService(self.keys)
        self.metadata = MetadataService(self.keys)
        self.servers = (self.s3, self.sts, self.metadata)
        for server in self.servers:
            self.addCleanup(server.close)
        self.storage_url = self.bigquery_url = self.s3.url
        self.environment = {
            "HOME": str(self.directory),
            "AWS_ENDPOINT_URL": self.s3.url,
            "AWS_ENDPOINT_URL_STS": self.sts.url,
            "AWS_EC2_METADATA_SERVICE_ENDPOINT": self.metadata.url,
        }
        self.log_in()

    def tearDown(self) -> None:
        self.assertEqual([server.unused_faults() for server in self.servers], [0, 0, 0])
        self.assertEqual(self.metadata.requests, [])
        for path in self.directory.rglob("*"):
            if path.is_file() and ".aws" not in path.parts:
                self.assertFalse(SECRET.encode() in path.read_bytes(), path)

    def log_in(self) -> None:
        self.environment |= variables_of(self.keys.issue("user", temporary=True))

    def start(self, command: str, stdin: str = "") -> Outcome:
        outcome = super().start(command, stdin)
        self.assertFalse(SECRET in outcome.stdout + outcome.stderr, outcome.stderr)
        return outcome
