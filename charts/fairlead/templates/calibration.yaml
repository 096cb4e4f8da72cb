{{- define "fairlead.calibrationRules" -}}
- {apiGroups: [""], resources: [nodes], verbs: [patch]}
{{- end }}
{{- if .Values.calibration.enabled }}
{{- $name := printf "%s-calibration" (include "fairlead.name" .) }}
{{- $labels := include "fairlead.labels" (list . "calibration") -}}
{{ include "fairlead.account" (dict "root" . "name" $name "component" "calibration" "rules" (include "fairlead.calibrationRules" .)) }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- $labels | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- $labels | nindent 6 }}
  template:
    metadata:
      labels:
        {{- $labels | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "fairlead.pod" (list . .Values.calibration) | nindent 6 }}
      containers:
        - name: fairlead
          {{- include "fairlead.container" . | nindent 10 }}
          args: [calibrate, --annotate-node=$(NODE_NAME), --hold]
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          # A CPU limit would be measured in place of the CPU. Memory is used only while it measures.
          resources:
            requests: {cpu: 10m, memory: 32Mi}
{{- if .Values.admissionPolicy.enabled }}
---
# RBAC cannot narrow a patch to one annotation, and this account's token lies on every node.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels:
    {{- $labels | nindent 4 }}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [nodes]}
  matchConditions:
    - name: calibration
      expression: request.userInfo.username == "system:serviceaccount:{{ .Release.Namespace }}:{{ $name }}"
  variables:
    - name: after
      expression: "object.metadata.?annotations.orValue({})"
    - name: before
      expression: "oldObject.metadata.?annotations.orValue({})"
  validations:
    - expression: >-
        object.spec == oldObject.spec &&
        object.metadata.?labels == oldObject.metadata.?labels &&
        object.metadata.?finalizers == oldObject.metadata.?finalizers &&
        object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences &&
        [variables.before, variables.after].all(side, side.all(key,
          key == "fairlead.io/cpu-scores" || variables.after[?key] == variables.before[?key]))
      message: calibration may change only the annotation fairlead.io/cpu-scores
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels:
    {{- $labels | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- end }}
{{- end }}
