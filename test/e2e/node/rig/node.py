"""A cluster of one node: the control plane, containerd, a kubelet, kube-proxy and CoreDNS.

Nothing here stops them. They end with the sandbox.
"""

import json
import os
import secrets
import subprocess
from pathlib import Path

from rig.api import Api, Object
from rig.places import cache, node_address, state
from rig.pods import is_ready
from rig.steps import run, succeeds, wait_for

NAME = "node"
MILLICORES = 2000  # What it offers, on a machine of any size.
SERVICES = "10.96.0.0/24"
API_SERVICE = "10.96.0.1"
ETCD = "http://127.0.0.1:2379"


class Node:
    def __init__(self) -> None:
        """Returns once it is ready, and has the images that every case needs."""
        self._daemons: dict[str, subprocess.Popen[bytes]] = {}
        self._debian = cache() / "debian/usr"
        self._key = state() / "tls.key"
        self._pod_network = node_address().rpartition(".")[0] + ".0/24"
        self.api = Api(node_address(), 6443, state() / "tls.crt", secrets.token_hex())
        self._kubeconfig = self._write_credentials()
        os.environ["KUBECONFIG"] = str(self._kubeconfig)
        os.environ["PATH"] = f"{self._debian}/bin:{self._debian}/sbin:{os.environ['PATH']}"

        self._start_containerd()
        self._start_api_server()
        self._await("containerd", "ctr", "version")
        self.load_images("pause", "busybox", "kube-scheduler", "fairlead")
        self._await("the API server", "kubectl", "get", "--raw=/readyz")
        self._start_controllers()
        self._start_kubelet()
        self._start_network()
        self._await("the node", "kubectl", "get", "node", NAME)
        wait_for("the node to be ready", lambda: is_ready(self.api.get(f"/api/v1/nodes/{NAME}")))

    def load_images(self, *names: str) -> None:
        for name in names:
            run("ctr", "--namespace=k8s.io", "images", "import", cache() / f"images/{name}.tar")

    def kill(self, pod: Object, container: str) -> None:
        """As in a crash."""
        (status,) = (c for c in pod["status"]["containerStatuses"] if c["name"] == container)
        task = status["containerID"].removeprefix("containerd://")
        run("ctr", "--namespace=k8s.io", "tasks", "kill", "--signal=KILL", task)

    def _await(self, what: str, *command: str) -> None:
        def answers() -> bool:
            for name, daemon in self._daemons.items():
                if daemon.poll() is not None:
                    raise RuntimeError(f"{name} has ended:\n{_log(name).read_text()[-2000:]}")
            return succeeds(*command)

        wait_for(what, answers)

    def _start(self, program: str, *flags: str) -> None:
        libraries = self._debian / "lib/x86_64-linux-gnu"
        unpacked = {"LD_LIBRARY_PATH": str(libraries), "XTABLES_LIBDIR": f"{libraries}/xtables"}
        with _log(program).open("w") as log:
            self._daemons[program] = subprocess.Popen(
                [program, *flags], stdout=log, stderr=log, env=os.environ | unpacked, cwd=state()
            )

    def _write_credentials(self) -> Path:
        names = f"IP:{self.api.host},IP:{API_SERVICE},DNS:kubernetes.default.svc"
        run(
            *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-noenc"),
            *("-subj", "/CN=kubernetes", "-addext", f"subjectAltName={names}"),
            *("-keyout", self._key, "-out", self.api.authority),
        )
        # Not as JSON, which Spark's client cannot read.
        return _write(
            "kubeconfig",
            f"""\
apiVersion: v1
kind: Config
current-context: node
contexts: [{{name: node, context: {{cluster: node, user: admin}}}}]
users: [{{name: admin, user: {{token: "{self.api.token}"}}}}]
clusters:
  - name: node
    cluster:
      server: https://{self.api.host}:{self.api.port}
      certificate-authority: {self.api.authority}
""",
        )

    def _start_containerd(self) -> None:
        addresses = {
            "type": "host-local",
            "ranges": [[{"subnet": self._pod_network, "gateway": node_address()}]],
            "routes": [{"dst": "0.0.0.0/0"}],
        }
        bridge = {"type": "bridge", "bridge": "cni0", "hairpinMode": True, "ipam": addresses}
        network = {"cniVersion": "1.0.0", "name": "pods", "plugins": [bridge]}
        cni = _write("cni/pods.conflist", json.dumps(network)).parent
        # In a user namespace nothing may lower an OOM score or load an AppArmor profile.
        config = f"""\
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "pause:1"
restrict_oom_score_adj = true
disable_apparmor = true
disable_hugetlb_controller = true
cni = {{bin_dir = "{self._debian}/lib/cni", conf_dir = "{cni}"}}
"""
        self._start("containerd", f"--config={_write('containerd.toml', config)}")

    def _start_api_server(self) -> None:
        self._start(
            "etcd",
            "--data-dir=/run/etcd",
            f"--listen-client-urls={ETCD}",
            f"--advertise-client-urls={ETCD}",
        )
        tokens = _write("tokens.csv", f"{self.api.token},admin,admin,system:masters\n")
        proxy, proxy_key = state() / "proxy.crt", state() / "proxy.key"
        run(
            *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-noenc"),
            *("-subj", "/CN=front-proxy", "-keyout", proxy_key, "-out", proxy),
        )
        self._start(
            "kube-apiserver",
            f"--etcd-servers={ETCD}",
            f"--advertise-address={self.api.host}",
            f"--secure-port={self.api.port}",
            f"--tls-cert-file={self.api.authority}",
            f"--tls-private-key-file={self._key}",
            f"--token-auth-file={tokens}",
            f"--requestheader-client-ca-file={proxy}",
            "--requestheader-username-headers=X-Remote-User",
            "--requestheader-group-headers=X-Remote-Group",
            f"--proxy-client-cert-file={proxy}",
            f"--proxy-client-key-file={proxy_key}",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://kubernetes.default.svc",
            f"--service-account-key-file={self._key}",
            f"--service-account-signing-key-file={self._key}",
            f"--service-cluster-ip-range={SERVICES}",
            "--kubelet-preferred-address-types=InternalIP",
            "--feature-gates=WatchList=false",  # It needs a newer etcd.
        )

    def _start_controllers(self) -> None:
        common = (f"--kubeconfig={self._kubeconfig}", "--secure-port=0", "--leader-elect=false")
        self._start("kube-scheduler", *common)
        self._start(
            "kube-controller-manager",
            *common,
            f"--root-ca-file={self.api.authority}",
            f"--service-account-private-key-file={self._key}",
            "--use-service-account-credentials",
            "--flex-volume-plugin-dir=/var/lib/kubelet/plugins-volume",
            "--kube-api-qps=200",  # Or deleting a namespace takes seconds longer.
        )

    def _start_kubelet(self) -> None:
        spare_millicores = max(0, 1000 * (os.cpu_count() or 0) - MILLICORES)
        config = {
            "apiVersion": "kubelet.config.k8s.io/v1beta1",
            "kind": "KubeletConfiguration",
            "featureGates": {"KubeletInUserNamespace": True},
            "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
            "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
            "authorization": {"mode": "AlwaysAllow"},
            "clusterDNS": [node_address()],
            "clusterDomain": "cluster.local",
            "resolvConf": "",
            "systemReserved": {"cpu": f"{spare_millicores}m"},
            "oomScoreAdj": 0,
            "failSwapOn": False,
            "volumePluginDir": "/var/lib/kubelet/plugins-volume",
            # How full the machine's disk is must not cost an image or a pod.
            "imageGCHighThresholdPercent": 100,
            "evictionHard": {"memory.available": "100Mi"},
        }
        self._start(
            "kubelet",
            f"--config={_write('kubelet.json', json.dumps(config))}",
            f"--kubeconfig={self._kubeconfig}",
            f"--node-ip={node_address()}",
        )

    def _start_network(self) -> None:
        run("ip", "route", "add", SERVICES, "dev", "cni0")
        self._start(
            "kube-proxy",
            f"--kubeconfig={self._kubeconfig}",
            f"--cluster-cidr={self._pod_network}",
            "--oom-score-adj=0",
            # Any other values would be set for the whole machine.
            "--conntrack-max-per-core=0",
            "--conntrack-tcp-timeout-established=0",
            "--conntrack-tcp-timeout-close-wait=0",
        )
        zones = f"""\
.:53 {{
  bind {node_address()}
  kubernetes cluster.local {{
    kubeconfig {self._kubeconfig} node
  }}
}}
"""
        self._start("coredns", f"-conf={_write('Corefile', zones)}")


def _write(name: str, text: str) -> Path:
    file = state() / name
    file.parent.mkdir(exist_ok=True)
    file.write_text(text)
    return file


def _log(program: str) -> Path:
    return cache() / f"log/{program}.log"
