# docs/install.md describes every value.

# The whole configuration, as in docs/configuration.md. A change restarts no pod, except one to
# schedulerNames. With none, each namespace gets an equal queue.
config: {}

# YARN's files, in place of config.queues:
#   --set-file yarn.schedulerXml=fair-scheduler.xml --set-file yarn.siteXml=yarn-site.xml
yarn: {}

# Hooks. The first refuses a bad configuration before anything changes, and the second makes
# `helm upgrade` wait until the replicas have loaded the new one.
configCheck:
  enabled: true
configRefresh:
  enabled: true

replicaCount: 2

image:
  repository: fairlead
  tag: ""  # The chart's appVersion.
  pullPolicy: IfNotPresent
  architecture: ""  # Such as amd64. Set it if some nodes have another.
imagePullSecrets: []

logLevel: info
apiQps: 0
resources:
  requests: {cpu: 250m, memory: 256Mi}

kubeScheduler:
  image:
    repository: registry.k8s.io/kube-scheduler
    tag: ""  # The cluster's version.
  qps: 1000
  burst: 2000
  percentageOfNodesToScore: 1  # It samples at least 100 nodes. 0 is its own default.
  extraArgs: []
  resources:
    requests: {cpu: 250m, memory: 256Mi}

priorityClassName: ""  # The chart makes one.
podDisruptionBudget:
  enabled: true
flowSchema:
  enabled: true
podSecurityContext:  # null removes a key. OpenShift needs that for runAsUser and runAsGroup.
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
podLabels: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}

webhook:
  enabled: true
  port: 9443
  failurePolicy: Ignore
  timeoutSeconds: 3
  excludedNamespaces: []
  annotations:
    admissions.enforcer/disabled: "true"  # Or AKS edits the registrations, and Helm 4 cannot upgrade them.
  certManager:
    enabled: false
    issuerRef: {}

admissionPolicy:
  enabled: true

api:
  expose: false  # The web page and the API have no authentication.

# kubectl get queues.fairlead.io and applications.fairlead.io. It uses the webhook's certificate, and
# so webhook.certManager, even with the webhook off. Read docs/kubectl.md first.
kubernetesApi:
  enabled: false
  port: 9444
  queueReaders:  # RBAC subjects.
    - {kind: Group, name: "system:authenticated"}

networkPolicy:
  enabled: false
  apiFrom: []
  metricsFrom: []
  webhookFrom: []

# How many of the queues that placement creates have metrics, busiest first. null is all.
metricsCreatedQueues: null
serviceMonitor:
  enabled: false
  interval: 15s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
dashboards:
  enabled: false
  labels: {grafana_dashboard: "1"}
  annotations: {}

calibration:
  enabled: false
  nodeSelector: {}
  tolerations: []
