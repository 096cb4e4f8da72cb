{{/* Short enough for the longest suffix, "-calibration". */}}
{{- define "fairlead.name" -}}
{{- contains "fairlead" .Release.Name | ternary .Release.Name (printf "%s-fairlead" .Release.Name) | trunc 51 | trimSuffix "-" }}
{{- end }}

{{/* Takes (list ROOT COMPONENT). */}}
{{- define "fairlead.labels" -}}
app.kubernetes.io/name: fairlead
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "fairlead.schedulerLabels" -}}
{{ include "fairlead.labels" (list . "scheduler") }}
{{- end }}

{{- define "fairlead.schedulerNames" -}}
{{ .Values.config.schedulerNames | default (list "fairlead") | toJson }}
{{- end }}

{{/* What all of Fairlead's own containers share. */}}
{{- define "fairlead.container" -}}
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
{{ include "fairlead.containerSecurity" . }}
{{- end }}

{{- define "fairlead.containerSecurity" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/*
As JSON. `helm upgrade --reuse-values` leaves out the defaults of values that are newer than the
release, so here and wherever `dig` is used, the template repeats them.
*/}}
{{- define "fairlead.podSecurity" -}}
{{- $defaults := dict "runAsNonRoot" true "runAsUser" 65532 "runAsGroup" 65532 "seccompProfile" (dict "type" "RuntimeDefault") }}
{{- $context := dict }}
{{- range $key, $value := dig "podSecurityContext" $defaults .Values.AsMap }}
{{- if not (kindIs "invalid" $value) }}
{{- $_ := set $context $key $value }}
{{- end }}
{{- end }}
{{- toJson $context }}
{{- end }}

{{/* What all pods share. Takes (list ROOT PLACEMENT), where PLACEMENT has nodeSelector and tolerations. */}}
{{- define "fairlead.pod" -}}
securityContext: {{ include "fairlead.podSecurity" (first .) }}
{{- $selector := merge (dict "kubernetes.io/os" "linux") ((last .).nodeSelector | default dict) }}
{{- with (first .).Values.image.architecture }}
{{- $selector = merge $selector (dict "kubernetes.io/arch" .) }}
{{- end }}
nodeSelector: {{ toJson $selector }}
{{- with (last .).tolerations }}
tolerations: {{ toJson . }}
{{- end }}
{{- with (first .).Values.imagePullSecrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
{{- end }}

{{/* A service account with cluster-wide rights. Takes a dict of root, name, component, rules and, optionally, annotations. */}}
{{- define "fairlead.account" -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  namespace: {{ .root.Release.Namespace | quote }}
  {{- include "fairlead.accountMetadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "fairlead.accountMetadata" . | nindent 2 }}
rules:
  {{- .rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "fairlead.accountMetadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ .name }}}
subjects:
  - {kind: ServiceAccount, name: {{ .name }}, namespace: {{ .root.Release.Namespace | quote }}}
{{- end }}

{{- define "fairlead.accountMetadata" -}}
name: {{ .name }}
labels:
  {{- include "fairlead.labels" (list .root .component) | nindent 2 }}
{{- with .annotations }}
annotations: {{ toJson . }}
{{- end }}
{{- end }}

{{- define "fairlead.webhookSecret" -}}
{{ include "fairlead.name" . }}-{{ .Values.webhook.certManager.enabled | ternary "issued" "webhook" }}
{{- end }}

{{- define "fairlead.kubeSchedulerConfig" -}}
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  {{- range include "fairlead.schedulerNames" . | fromJsonArray }}
  {{- if eq . "default-scheduler" }}
  {{- fail "config.schedulerNames: default-scheduler would make two schedulers compete for every pod. Label namespaces fairlead.io/enrolled=true instead" }}
  {{- end }}
  - schedulerName: {{ quote . }}
  {{- end }}
clientConnection:
  kubeconfig: ""
  qps: {{ int .Values.kubeScheduler.qps }}
  burst: {{ int .Values.kubeScheduler.burst }}
leaderElection:
  leaderElect: true
  resourceNamespace: {{ .Release.Namespace | quote }}
  resourceName: {{ include "fairlead.name" . }}
  leaseDuration: 10s
  renewDeadline: 7s
  retryPeriod: 1s
# Before Kubernetes 1.33, a pod that Fairlead wakes first sits out its backoff.
podMaxBackoffSeconds: 1
percentageOfNodesToScore: {{ dig "percentageOfNodesToScore" 1 .Values.kubeScheduler | int }}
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
{{- end }}
