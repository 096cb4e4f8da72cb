{{- $api := include "fairlead.kubernetesApi" . | fromJson -}}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "fairlead.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "fairlead.schedulerLabels" . | nindent 4 }}
spec:
  selector:
    {{- include "fairlead.schedulerLabels" . | nindent 4 }}
  ports:
    - {name: metrics, port: 9464, targetPort: metrics}
    {{- if .Values.api.expose }}
    - {name: api, port: 8088, targetPort: api}
    {{- end }}
    {{- if .Values.webhook.enabled }}
    - {name: webhook, port: {{ int .Values.webhook.port }}, targetPort: webhook}
    {{- end }}
    {{- if $api.enabled }}
    - {name: kubernetes-api, port: {{ int $api.port }}, targetPort: kubernetes-api}
    {{- end }}
{{- if .Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "fairlead.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "fairlead.schedulerLabels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      {{- include "fairlead.schedulerLabels" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: metrics}]
      from: {{ toJson .Values.networkPolicy.metricsFrom }}
    - ports: [{port: metrics}]
      from:
        - podSelector:
            matchLabels:
              {{- include "fairlead.labels" (list . "refresh") | nindent 14 }}
    {{- if .Values.api.expose }}
    - ports: [{port: api}]
      from: {{ toJson .Values.networkPolicy.apiFrom }}
    {{- end }}
    {{- if .Values.webhook.enabled }}
    - ports: [{port: webhook}]
      from: {{ toJson .Values.networkPolicy.webhookFrom }}
    {{- end }}
    {{- if $api.enabled }}
    - ports: [{port: kubernetes-api}]
      from: {{ toJson .Values.networkPolicy.webhookFrom }}
    - ports: [{port: kubernetes-api}]
      from:
        - podSelector:
            matchLabels:
              {{- include "fairlead.schedulerLabels" . | nindent 14 }}
    {{- end }}
{{- end }}
