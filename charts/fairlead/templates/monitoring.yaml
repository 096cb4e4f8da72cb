{{- $name := include "fairlead.name" . }}
{{- $labels := include "fairlead.schedulerLabels" . | fromYaml }}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ merge dict $labels .Values.serviceMonitor.labels | toJson }}
spec:
  selector:
    matchLabels: {{ toJson $labels }}
  endpoints:
    - {port: metrics, interval: {{ .Values.serviceMonitor.interval }}}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ merge dict $labels .Values.prometheusRule.labels | toJson }}
spec:
  {{- .Files.Get "alerts/rules.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.dashboards.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboards
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ merge dict $labels .Values.dashboards.labels | toJson }}
  annotations: {{ toJson .Values.dashboards.annotations }}
data:
  {{- (.Files.Glob "dashboards/*.json").AsConfig | nindent 2 }}
{{- end }}
