"""What an operator does first, and last."""

import json
import re
import subprocess
import urllib.request

from rig import node as the_node
from rig.api import Object
from rig.node import Node
from rig.pods import is_ready, name_of, pod, restarts_of
from rig.release import NAMESPACE, REPLICA_MILLICORES, Release, kubectl
from rig.steps import run, wait_for
from rig.tenant import Tenant

ONE_QUEUE: Object = {"config": {"queues": [{"name": "a"}]}}


def test_the_page_opens_through_a_port_forward(release: Release, tenant: Tenant) -> None:
    release.install(ONE_QUEUE)
    tenant.submit(pod("p", "a", millicores=300))
    tenant.await_running("a", 1)

    command = ["kubectl", "-n", NAMESPACE, "port-forward", name_of(release.active()), ":8088"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as forward:
        try:
            assert forward.stdout
            (address,) = re.findall(r"127\.0\.0\.1:\d+", forward.stdout.readline())

            def fetch(path: str) -> str:
                with urllib.request.urlopen(f"http://{address}/{path}", timeout=60) as reply:
                    return str(reply.read().decode())

            scripts = re.findall(r'<script[^>]* src="([^"]+)"', fetch(""))
            assert scripts and all(map(fetch, scripts))
            (queue,) = json.loads(fetch("api/v1/queues?queue=a"))["queues"]
            assert queue["used"]["vcores"] == 0.3
        finally:
            forward.terminate()


def test_calibration_rates_the_node_under_another_user(node: Node, release: Release) -> None:
    """OpenShift gives each pod a user that the image does not know, in group 0."""
    scores = {"integer": 1, "float": 1, "memory": 1}
    release.install(
        {
            "calibration": {"enabled": True},
            "podSecurityContext": {"runAsUser": 54321, "runAsGroup": None, "fsGroup": 54321},
            "config": {"cpu": {"referenceScores": scores}},
        }
    )
    active = release.active()
    assert set(run("ps", "-C", "fairlead", "-o", "uid=").split()) == {"54321"}

    wait_for("the scores", lambda: "fairlead.io/cpu-scores" in kubectl("get", "nodes", "-ojson"))
    wait_for("a speed", lambda: '"measured"' in json.dumps(release.ask(active, "nodes")["nodes"]))
    (measurer,) = node.api.pods(NAMESPACE, "app.kubernetes.io/component=calibration")
    assert is_ready(measurer) and restarts_of(measurer) == 0
    kubectl("annotate", "node", the_node.NAME, "fairlead.io/cpu-scores-")


def test_uninstall_from_a_full_node_ungates_all_and_stops_none(
    release: Release, tenant: Tenant
) -> None:
    free = the_node.MILLICORES - 2 * REPLICA_MILLICORES
    release.install({"config": {"queues": [{"name": "a", "max": {"vcores": free / 1000}}]}})
    tenant.await_webhook("a")
    tenant.submit(pod("filler", "a", millicores=free))
    tenant.await_running("a", 1)
    tenant.submit(pod("waiting", "a"))
    assert tenant.gated("a") == {"waiting"}

    release.uninstall()
    assert tenant.gated("a") == set()
    assert tenant.names("a", "Running") == {"filler"}
    assert tenant.try_queue("a")["spec"]["schedulerName"] == "default-scheduler"
    kinds = ",".join(run("kubectl", "api-resources", "--verbs=list", "--output=name").split())
    ours = ("get", kinds, "--selector=app.kubernetes.io/name=fairlead", "--output=name")
    kept = ["configmap/fairlead-state"]
    wait_for("all but the stored usage to go", lambda: kubectl(*ours).split() == kept)
