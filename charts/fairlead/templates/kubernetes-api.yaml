{{- /* The rights for kubernetesApi. Its APIService is in webhook.yaml, where the certificate is made. */}}
{{- $api := include "fairlead.kubernetesApi" . | fromJson }}
{{- if $api.enabled }}
{{- if has (int $api.port) (list 8088 8888 9464 (.Values.webhook.enabled | ternary (int .Values.webhook.port) 0)) }}
{{- fail (printf "kubernetesApi.port: %d is taken by another of Fairlead's listeners" (int $api.port)) }}
{{- end }}
{{- $name := include "fairlead.name" . }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}:view
  labels:
    {{- include "fairlead.schedulerLabels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - {apiGroups: [fairlead.io], resources: [applications, queues], verbs: [get, list]}
---
# Queues are in no namespace, so a RoleBinding of view does not reach them.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}:queue-reader
  labels:
    {{- include "fairlead.schedulerLabels" . | nindent 4 }}
rules:
  - {apiGroups: [fairlead.io], resources: [queues], verbs: [get, list]}
{{- with $api.queueReaders }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}:queue-reader
  labels:
    {{- include "fairlead.schedulerLabels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "{{ $name }}:queue-reader"}
subjects: {{ toJson . }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}:authentication-reader
  namespace: kube-system
  labels:
    {{- include "fairlead.schedulerLabels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
