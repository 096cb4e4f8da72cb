# docs/install.md describes every value.

# The whole configuration, as in docs/configuration.md. A change restarts no pod, except one to
# schedulerNames. With none, each namespace gets an equal queue.
config: {}

# YARN's files, in place of config.queues:
#   --set-file yarn.schedulerXml=fair-scheduler.xml --set-file yarn.siteXml=yarn-site.xml
yarn: {}

replicaCount: 2

image:
  repository: fairlead
  tag: ""  # The chart's appVersion.
  pullPolicy: IfNotPresent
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
  extraArgs: []
  resources:
    requests: {cpu: 250m, memory: 256Mi}

priorityClassName: ""  # The chart makes one.
podDisruptionBudget:
  enabled: true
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
  certManager:
    enabled: false
    issuerRef: {}

admissionPolicy:
  enabled: true

api:
  expose: false  # The web page and the API have no authentication.

networkPolicy:
  enabled: false
  apiFrom: []
  metricsFrom: []
  webhookFrom: []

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
