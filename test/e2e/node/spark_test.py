"""Real Spark, submitted as deploy/examples/spark.conf says."""

import tempfile
from pathlib import Path

from rig.node import Node
from rig.places import SOURCE, cache
from rig.pods import name_of, phase_of
from rig.release import Release
from rig.steps import run, wait_for
from rig.tenant import Tenant

PATIENCE_SECONDS = 400


def submit(tenant: Tenant, queue: str, executors: int, signals: Path) -> None:
    """Its driver is named for the queue. Its tasks end once `signals` has a file of that name."""
    spark = cache() / "spark/lib/python3.11/site-packages/pyspark"
    settings = {
        "kubernetes.namespace": tenant.name,
        "kubernetes.container.image": "spark:1",
        "kubernetes.submission.waitAppCompletion": "false",
        "kubernetes.driver.pod.name": queue,
        "kubernetes.driver.request.cores": "200m",
        "kubernetes.executor.request.cores": "500m",
        "kubernetes.executor.volumes.hostPath.signals.mount.path": "/signals",
        "kubernetes.executor.volumes.hostPath.signals.options.path": signals,
        "executor.instances": executors,
        "ui.enabled": "false",
    }
    settings["kubernetes.driver.label.fairlead.io/queue"] = queue
    for role in ("driver", "executor"):
        settings[f"{role}.memory"] = "512m"
        settings[f"{role}.extraJavaOptions"] = "-XX:TieredStopAtLevel=1"  # It starts sooner.
    run(
        *("env", f"JAVA_HOME={cache()}/spark/lib/jvm", f"SPARK_HOME={spark}"),
        f"SPARK_SUBMIT_OPTS=-Djava.io.tmpdir={tempfile.gettempdir()}",
        spark / "bin/spark-submit",
        *("--properties-file", SOURCE / "deploy/examples/spark.conf"),
        *("--master", f"k8s://https://{tenant.api.host}:{tenant.api.port}"),
        *("--deploy-mode", "cluster", "--name", queue, "--class", "Sum"),
        *(word for key, value in settings.items() for word in ("--conf", f"spark.{key}={value}")),
        *("local:///opt/sum.jar", f"/signals/{queue}"),
    )


def running(tenant: Tenant, job: str) -> set[str]:
    pods = tenant.api.pods(tenant.name, f"spark-app-name={job}")
    return {name_of(each) for each in pods if phase_of(each) == "Running"}


def await_sum(tenant: Tenant, driver: str) -> None:
    def has_ended() -> bool:
        return phase_of(tenant.pod(driver)) in ("Succeeded", "Failed")

    wait_for(f"the job {driver} to end", has_ended, PATIENCE_SECONDS)
    assert "The sum is 5050" in tenant.kubectl("logs", driver)
    assert phase_of(tenant.pod(driver)) == "Succeeded"


def test_one_spark_job_preempts_executors_of_another_and_both_finish(
    node: Node, release: Release, tenant: Tenant, tmp_path: Path
) -> None:
    node.load_images("spark")
    tmp_path.chmod(0o755)
    tenant.kubectl(
        *("create", "rolebinding", "spark", "--clusterrole=edit"),
        f"--serviceaccount={tenant.name}:default",
    )
    urgent = {
        "name": "urgent",
        "weight": 2,
        "guaranteed": {"vcores": 1.2},
        "preemption": {"guaranteeTimeout": "1s"},
    }
    preemption = {"enabled": True, "warning": "2s"}
    release.install({"config": {"preemption": preemption, "queues": [{"name": "batch"}, urgent]}})
    tenant.await_webhook("batch")

    # A driver and three executors take 1.7 of the 1.8 CPUs that are free.
    submit(tenant, "batch", 3, tmp_path)
    wait_for(
        "each executor to have a task",
        lambda: (
            len(running(tenant, "batch")) == 4
            and tenant.kubectl("logs", "batch").count("Starting task") == 3
        ),
        PATIENCE_SECONDS,
    )
    first = running(tenant, "batch")
    for name in first:  # Only the driver names the queue.
        assert "root.batch" in tenant.pod(name)["metadata"]["annotations"]["fairlead.io/charge"]

    # These need 0.7, so two executors must go, while their tasks are running.
    (tmp_path / "urgent").touch()
    submit(tenant, "urgent", 1, tmp_path)
    await_sum(tenant, "urgent")
    lost = first - running(tenant, "batch")
    assert lost and "batch" not in lost
    warned = tenant.kubectl("get", "events", "--field-selector=reason=Preempting")
    assert all(executor in warned for executor in lost)

    (tmp_path / "batch").touch()
    await_sum(tenant, "batch")
