{{- /* It runs once the webhook is gone, so that no pod is gated behind its back, and thus needs an account of its own. */}}
{{- define "fairlead.releaseRules" -}}
- {apiGroups: [""], resources: [pods], verbs: [list, patch]}
{{- end }}
{{- $name := printf "%s-release" (include "fairlead.name" .) }}
{{- $hook := dict "helm.sh/hook" "post-delete" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" -}}
{{ include "fairlead.account" (dict "root" . "name" $name "component" "release" "annotations" $hook "rules" (include "fairlead.releaseRules" .)) }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "fairlead.labels" (list . "release") | nindent 4 }}
  annotations: {{ merge (dict "helm.sh/hook-weight" "1") $hook | toJson }}
spec:
  backoffLimit: 3
  template:
    metadata:
      labels:
        {{- include "fairlead.labels" (list . "release") | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}
      restartPolicy: Never
      {{- include "fairlead.pod" (list . .Values) | nindent 6 }}
      containers:
        - name: fairlead
          {{- include "fairlead.container" . | nindent 10 }}
          args: [release]
          resources:
            requests: {cpu: 10m, memory: 64Mi}
