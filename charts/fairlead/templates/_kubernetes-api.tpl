{{/* The values of kubernetesApi, as JSON. */}}
{{- define "fairlead.kubernetesApi" -}}
{{- $values := dig "kubernetesApi" dict .Values.AsMap }}
{{- $everyone := list (dict "kind" "Group" "name" "system:authenticated") }}
{{- dict "enabled" (dig "enabled" false $values) "port" (dig "port" 9444 $values) "queueReaders" (dig "queueReaders" $everyone $values) | toJson }}
{{- end }}

{{/* Not empty if the API server calls the pods, which then need a certificate. */}}
{{- define "fairlead.servesTls" -}}
{{ if or .Values.webhook.enabled (include "fairlead.kubernetesApi" . | fromJson).enabled }}true{{ end }}
{{- end }}

{{/* Takes a dict of root and caBundle. */}}
{{- define "fairlead.apiService" -}}
{{- $name := include "fairlead.name" .root -}}
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1.fairlead.io
  labels:
    {{- include "fairlead.schedulerLabels" .root | nindent 4 }}
  {{- if .root.Values.webhook.certManager.enabled }}
  annotations:
    cert-manager.io/inject-ca-from: {{ .root.Release.Namespace }}/{{ $name }}
  {{- end }}
spec:
  group: fairlead.io
  version: v1
  # Below the 1000 of CRDs, so that a bare "applications" or "queues" stays Argo CD's or Volcano's.
  groupPriorityMinimum: 100
  versionPriority: 100
  service:
    name: {{ $name }}
    namespace: {{ .root.Release.Namespace | quote }}
    port: {{ int (include "fairlead.kubernetesApi" .root | fromJson).port }}
  {{- with .caBundle }}
  caBundle: {{ . }}
  {{- end }}
{{- end }}
