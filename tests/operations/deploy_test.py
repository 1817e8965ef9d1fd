"""Gives each file of deploy/ to its checker, and runs the commands in them on the job beside them."""

import json
import re
import shlex
import shutil
import sys
from pathlib import Path

import yaml

from service import BROKER, PROGRAM, ServiceTest, becomes_active

HERE = Path(__file__).resolve().parent
DEPLOY = HERE.parent.parent / "deploy"
CHECKERS = Path(sys.executable).parent

UNIT = (DEPLOY / "tidemark@.service").read_text()
ALERTS = yaml.safe_load((DEPLOY / "alerts.yaml").read_text())["groups"][0]["rules"]
DASHBOARD = json.loads((DEPLOY / "grafana.json").read_text())
QUERIES = [target for panel in DASHBOARD["panels"] for target in panel["targets"]]
STATEFUL_SET = next(yaml.safe_load_all((DEPLOY / "kubernetes.yaml").read_text()))
[CONTAINER] = STATEFUL_SET["spec"]["template"]["spec"]["containers"]


class Checkers(ServiceTest):
    def tool(self, name):
        return shutil.which(name) or self.skipTest(f"{name} is not installed")

    def test_systemd_finds_no_fault_in_the_unit(self):
        # It looks for the program, which is not installed.
        (self.directory / "tidemark@.service").write_text(
            UNIT.replace("ExecStart=tidemark", f"ExecStart={PROGRAM}")
        )
        done = self.execute(self.tool("systemd-analyze"), "verify", "--man=no", "./tidemark@9464.service")
        self.assertNotIn("tidemark", done.stdout + done.stderr)

    def test_the_image_has_the_user_port_and_volume_that_the_manifest_expects(self):
        image = dict(re.findall(r"^([A-Z]+) (.*)", (DEPLOY / "Containerfile").read_text(), re.MULTILINE))
        owner = STATEFUL_SET["spec"]["template"]["spec"]["securityContext"]
        [state] = (mount["mountPath"] for mount in CONTAINER["volumeMounts"] if mount["name"] == "state")
        self.assertEqual(image["USER"], f"{owner['runAsUser']}:{owner['runAsGroup']}")
        self.assertEqual([int(image["EXPOSE"])], [port["containerPort"] for port in CONTAINER["ports"]])
        self.assertEqual((image["VOLUME"], image["WORKDIR"]), (state, state))
        self.assertEqual(json.loads(image["ENTRYPOINT"]), ["tidemark"])

    def test_the_manifest_has_only_what_the_schemas_of_kubernetes_allow(self):
        done = self.execute(CHECKERS / "kubernetes-validate", "--strict", DEPLOY / "kubernetes.yaml")
        self.assertEqual(done.stdout.count(" passed for "), 3, done.stdout)

    def test_prometheus_takes_its_settings_and_each_alert_fires_when_it_should(self):
        self.execute(self.tool("promtool"), "check", "config", DEPLOY / "prometheus.yaml")
        self.execute(self.tool("promtool"), "check", "rules", DEPLOY / "alerts.yaml")
        self.execute(self.tool("promtool"), "test", "rules", HERE / "alerts_test.yaml")
        cases = yaml.safe_load((HERE / "alerts_test.yaml").read_text())["tests"]
        fired = {
            each["alertname"]
            for case in cases
            for each in case.get("alert_rule_test", [])
            if "exp_alerts" in each
        }
        self.assertEqual(fired, {rule["alert"] for rule in ALERTS})

    def test_prometheus_takes_the_queries_of_the_dashboard(self):
        rules = [
            {"record": f"query:{number}", "expr": query["expr"].replace("$__rate_interval", "1m")}
            for number, query in enumerate(QUERIES)
        ]
        (self.directory / "rules.yaml").write_text(
            json.dumps({"groups": [{"name": "panels", "rules": rules}]})
        )
        self.assertIn(
            f"{len(QUERIES)} rules found",
            self.execute(self.tool("promtool"), "check", "rules", "rules.yaml").stdout,
        )


class Commands(ServiceTest):
    def setUp(self):
        super().setUp()
        self.tidemark(f"generate --count 2000 --rate 1 --output {self.topic('clicks')}")
        job = (DEPLOY / "job.yaml").read_text().replace("}/clicks", f"}}/{self.name}-clicks")
        (self.directory / "job.yaml").write_text(job)
        self.environment |= {"BROKERS": BROKER, "DATABASE": "sqlite://out.db"}

    def start_here(self, command):
        """With the test's own paths, and a free port on loopback."""
        command = re.sub(r"--http[ =]\S+", "--http 0", command)
        return self.start(re.sub(r"(/etc|/var/lib|%S)/tidemark/", "", command))

    def test_the_unit_and_the_pod_run_the_job_and_serve_all_that_is_asked_of_them(self):
        unit = self.start_here(re.search(r"^ExecStart=tidemark (.*)", UNIT, re.MULTILINE)[1])
        self.has_checkpointed(unit, 2000)
        metrics = unit.wait_for(
            lambda: "tidemark_watermark_lag" in (text := unit.request("/metrics")[1]) and text
        )
        pod = self.start_here(shlex.join(CONTAINER["args"]))
        pod.says("standing by")
        probes = [CONTAINER[probe]["httpGet"]["path"] for probe in ("livenessProbe", "readinessProbe")]
        self.assertEqual([pod.request(path)[0] for path in probes], [200, 503])
        unit.end()
        becomes_active(pod)
        self.assertEqual([pod.request(path)[0] for path in probes], [200, 200])
        pod.end()

        served = set(re.findall(r"^tidemark_\w+", metrics, re.MULTILINE))
        for file in ("alerts.yaml", "grafana.json"):
            named = set(re.findall(r"tidemark_\w+", (DEPLOY / file).read_text()))
            self.assertGreater(len(named), 5)
            self.assertLessEqual(named, served)
        for expression in (each["expr"] for each in ALERTS + QUERIES):
            lines = [
                line
                for name in re.findall(r"tidemark_\w+", expression)
                for line in metrics.split()
                if line.startswith(name)
            ]
            labels = {"job", "instance", *re.findall(r'(\w+)="', " ".join(lines))}
            grouped = {
                label
                for names in re.findall(r"(?:by|on) \((.*?)\)", expression)
                for label in names.split(", ")
            }
            self.assertLessEqual(grouped | set(re.findall(r'(\w+)=~?"', expression)), labels, expression)
