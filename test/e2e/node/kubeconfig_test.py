"""What works with nothing but a kubeconfig."""

import json

import pytest

from rig.api import Object
from rig.places import PROGRAM
from rig.pods import is_ready, name_of, pod
from rig.release import Release, kubectl
from rig.steps import CommandFailed, run, succeeds, wait_for
from rig.tenant import Tenant

ONE_QUEUE: Object = {"config": {"queues": [{"name": "a"}]}}


def queues() -> Object:
    return dict(json.loads(run(PROGRAM, "queues", "--output=json")))


def test_the_commands_find_the_active_replica(release: Release, tenant: Tenant) -> None:
    with pytest.raises(CommandFailed, match="Fairlead is not installed"):
        queues()
    # So many that the reply takes many messages.
    names = ["a", *(f"q{number}" for number in range(300))]
    release.install({"config": {"queues": [{"name": name} for name in names]}})
    tenant.submit(pod("p", "a", millicores=300))
    tenant.await_running("a", 1)

    reply = queues()
    assert reply["active"] and len(reply["queues"]) == 1 + len(names)
    assert "root.a" in run(PROGRAM, "apps", "--install=fairlead")
    assert "running" in run(PROGRAM, "explain", f"{tenant.name}/p")
    assert "usable" in run(PROGRAM, "nodes")
    run(PROGRAM, "usage")
    with pytest.raises(CommandFailed, match='no queue "none"'):
        run(PROGRAM, "queues", "--queue=none")

    kubectl("delete", "pod", name_of(release.active()))
    release.active()
    assert queues()["active"]


def test_a_move_outlasts_the_kubelet_and_a_replica(release: Release, tenant: Tenant) -> None:
    release.install({"config": {"queues": [{"name": "a"}, {"name": "b"}]}})
    manifest = pod("p", "a", millicores=300)
    probe = {"exec": {"command": ["ls", "/ready"]}, "periodSeconds": 1}
    manifest["spec"]["containers"][0]["readinessProbe"] = probe
    tenant.submit(manifest)
    tenant.await_running("a", 1)
    assert "to queue root.b" in run(PROGRAM, "move", f"{tenant.name}/p", "b")
    run(PROGRAM, "set-priority", f"{tenant.name}/p", "7")

    # The kubelet's next write to the status must leave the record there.
    tenant.kubectl("exec", "p", "--", "touch", "/ready")
    wait_for("the pod to be ready", lambda: is_ready(tenant.pod("p")))
    kubectl("delete", "pod", name_of(release.active()))
    release.active()
    (application,) = json.loads(run(PROGRAM, "apps", "--output=json"))["apps"]
    assert (application["queue"], application["priority"]) == ("root.b", 7)


def test_kubectl_reads_through_the_service(release: Release, tenant: Tenant) -> None:
    release.install(ONE_QUEUE)
    release.upgrade(ONE_QUEUE | {"kubernetesApi": {"enabled": True}})
    tenant.kubectl("create", "rolebinding", "ann", "--clusterrole=view", "--user=ann")
    tenant.submit(pod("p", "a", millicores=300))
    tenant.await_running("a", 1)

    path = f"/apis/fairlead.io/v1/namespaces/{tenant.name}/applications"
    read = ("kubectl", "--as=ann", "get", f"--raw={path}")
    wait_for("the old replicas to go", lambda: len(release.replicas()) == 2)
    release.active()
    wait_for("the API", lambda: succeeds(*read))
    for _ in range(10):
        # An error closes the connection, so the Service picks a replica anew.
        assert not succeeds("kubectl", "get", "--raw=/apis/fairlead.io/v1/queues/none")
        (application,) = json.loads(run(*read))["items"]
        assert application["status"]["used"]["vcores"] == "0.3"
    assert "root.a" in tenant.kubectl("--as=ann", "get", "queues.fairlead.io")
