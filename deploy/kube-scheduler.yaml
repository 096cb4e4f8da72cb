# A stock kube-scheduler that serves the pods with `schedulerName: fairlead`. Run it beside
# `fairlead serve`, and leave the cluster's own scheduler as it is:
#
#   kube-scheduler --config kube-scheduler.yaml
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: fairlead
clientConnection:
  kubeconfig: ""  # Empty uses the pod's service account.
  # The default limit would cap it at 50 pods a second.
  qps: 1000
  burst: 2000
leaderElection:
  leaderElect: true
  # With the default name it would compete with the cluster's own scheduler.
  resourceName: fairlead
# Before Kubernetes 1.33, a pod that Fairlead wakes first sits out its backoff.
podMaxBackoffSeconds: 1
# Tuning. Fairlead plans among all nodes, so the smallest sample will do, which is 100 nodes.
percentageOfNodesToScore: 1
extenders:
  - urlPrefix: http://127.0.0.1:8888
    filterVerb: filter
    prioritizeVerb: prioritize
    preemptVerb: preempt
    bindVerb: bind
    weight: 10
    nodeCacheCapable: true
    # If true, a pod whose bind Fairlead refuses would be bound all the same.
    ignorable: false
