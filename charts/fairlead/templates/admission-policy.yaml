{{- if .Values.admissionPolicy.enabled }}
{{- $name := include "fairlead.name" . -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels:
    {{- include "fairlead.schedulerLabels" . | nindent 4 }}
spec:
  matchConstraints:
    resourceRules:
      # A write to a pod's status can change its annotations, and a Binding's are copied to the pod.
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [pods, pods/status, pods/binding, bindings]
  matchConditions:
    - name: others
      expression: request.userInfo.username != "system:serviceaccount:{{ .Release.Namespace }}:{{ $name }}"
  variables:
    - name: after
      expression: "object.metadata.?annotations.orValue({})"
    - name: before
      expression: "oldObject == null ? {} : oldObject.metadata.?annotations.orValue({})"
  validations:
    {{- range list "fairlead.io/charge" "fairlead.io/preempt-at" }}
    - expression: variables.after[?"{{ . }}"] == variables.before[?"{{ . }}"]
      message: only Fairlead may set, change or remove the annotation {{ . }}
      reason: Forbidden
    {{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "fairlead.schedulerLabels" . | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- end }}
