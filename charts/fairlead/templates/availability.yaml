{{- if not .Values.priorityClassName }}
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: {{ include "fairlead.name" . }}
  labels:
    {{- include "fairlead.schedulerLabels" . | nindent 4 }}
value: 1000000000  # The highest that is not reserved for the system.
description: Lets Fairlead start on a cluster that its own jobs have filled.
{{- end }}
{{- if .Values.podDisruptionBudget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "fairlead.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "fairlead.schedulerLabels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "fairlead.schedulerLabels" . | nindent 6 }}
{{- end }}
