{{/* What both registrations share. */}}
{{- define "fairlead.registration" -}}
{{- $name := include "fairlead.name" . }}
{{- $annotations := deepCopy (dig "webhook" "annotations" (dict "admissions.enforcer/disabled" "true") .Values.AsMap | default dict) }}
{{- if .Values.webhook.certManager.enabled }}
{{- $_ := set $annotations "cert-manager.io/inject-ca-from" (printf "%s/%s" .Release.Namespace $name) }}
{{- end -}}
name: {{ $name }}
labels:
  {{- include "fairlead.schedulerLabels" . | nindent 2 }}
{{- with $annotations }}
annotations: {{ toJson . }}
{{- end }}
{{- end }}

{{/* What all webhooks share. Takes a dict of root, caBundle, path and, optionally, enrolled (the operator on that label) and failurePolicy. */}}
{{- define "fairlead.webhook" -}}
{{- $values := .root.Values.webhook -}}
clientConfig:
  service:
    name: {{ include "fairlead.name" .root }}
    namespace: {{ .root.Release.Namespace | quote }}
    port: {{ int $values.port }}
    path: {{ .path }}
  {{- with .caBundle }}
  caBundle: {{ . }}
  {{- end }}
namespaceSelector:
  matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values: {{ concat (list "kube-system" .root.Release.Namespace) $values.excludedNamespaces | uniq | toJson }}
    {{- with .enrolled }}
    - {key: fairlead.io/enrolled, operator: {{ . }}, values: ["true"]}
    {{- end }}
failurePolicy: {{ .failurePolicy | default $values.failurePolicy }}
timeoutSeconds: {{ int $values.timeoutSeconds }}
sideEffects: None
admissionReviewVersions: [v1]
{{- end }}

{{- define "fairlead.notMirror" -}}
!(request.userInfo.username.startsWith("system:node:") && "system:nodes" in request.userInfo.groups && "kubernetes.io/config.mirror" in object.metadata.?annotations.orValue({}))
{{- end }}

{{- if include "fairlead.servesTls" . }}
{{- $api := include "fairlead.kubernetesApi" . | fromJson }}
{{- $name := include "fairlead.name" . }}
{{- $host := printf "%s.%s.svc" $name .Release.Namespace }}
{{- $secret := include "fairlead.webhookSecret" . }}
{{- $certManager := .Values.webhook.certManager }}
{{- $files := dict }}
{{- if $certManager.enabled }}
{{- if not $certManager.issuerRef }}
{{- /* A CA that outlasts the certificate. The API server trusts a renewed one at once, and the pods get it a minute or so later. */}}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "fairlead.schedulerLabels" . | nindent 4 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ $name }}-ca
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "fairlead.schedulerLabels" . | nindent 4 }}
spec:
  secretName: {{ $name }}-ca
  commonName: {{ $name }}-ca
  isCA: true
  duration: 87600h
  privateKey: {rotationPolicy: Never}
  issuerRef: {name: {{ $name }}}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: {{ $name }}-ca
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "fairlead.schedulerLabels" . | nindent 4 }}
spec:
  ca: {secretName: {{ $name }}-ca}
---
{{- end }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "fairlead.schedulerLabels" . | nindent 4 }}
spec:
  secretName: {{ $secret }}
  dnsNames: [{{ $host }}]
  {{- if $api.enabled }}
  {{- /* Replicas know each other by the key, and get a renewed Secret at different times. */}}
  privateKey: {rotationPolicy: Never}
  {{- end }}
  issuerRef: {{ $certManager.issuerRef | default (dict "name" (printf "%s-ca" $name)) | toJson }}
{{- else }}
{{- /* An upgrade keeps the certificate that the pods are serving. */}}
{{- $files = (lookup "v1" "Secret" .Release.Namespace $secret).data }}
{{- if not $files }}
{{- $ca := genCA $name 3650 }}
{{- $leaf := genSignedCert $name nil (list $host) 3650 $ca }}
{{- $files = dict "ca.crt" (b64enc $ca.Cert) "tls.crt" (b64enc $leaf.Cert) "tls.key" (b64enc $leaf.Key) }}
{{- end }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $secret }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "fairlead.schedulerLabels" . | nindent 4 }}
type: kubernetes.io/tls
data:
  {{- toYaml $files | nindent 2 }}
{{- end }}
{{- $common := dict "root" . "caBundle" (get $files "ca.crt") }}
{{- /* While nothing answers for an APIService, no namespace of the cluster can be deleted. */}}
{{- if and $api.enabled .Values.replicaCount }}
---
{{ include "fairlead.apiService" $common }}
{{- end }}
{{- if .Values.webhook.enabled }}
{{- $ours := include "fairlead.schedulerNames" . }}
{{- $creations := `{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}` }}
{{- $resizes := `{apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [pods/resize]}` }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  {{- include "fairlead.registration" . | nindent 2 }}
webhooks:
  - name: pods.fairlead.io
    {{- include "fairlead.webhook" (merge (dict "path" "/mutate" "enrolled" "NotIn") $common) | nindent 4 }}
    reinvocationPolicy: IfNeeded
    rules: [{{ $creations }}, {{ $resizes }}]
    matchConditions:
      # In a resize, only the stored pod can be believed. A later webhook may take a gated pod from
      # us, or give us one that names a queue; and only a webhook that was called is called again.
      - name: ours
        expression: >-
          oldObject != null ? oldObject.spec.schedulerName in {{ $ours }} :
          object.spec.schedulerName in {{ $ours }} ||
          object.spec.?schedulingGates.orValue([]).exists(gate, gate.?name.orValue("") == "fairlead.io/queue") ||
          "fairlead.io/queue" in object.?metadata.?labels.orValue({})
  - name: enrolled.fairlead.io
    {{- include "fairlead.webhook" (merge (dict "path" "/mutate/enrolled" "enrolled" "In") $common) | nindent 4 }}
    reinvocationPolicy: IfNeeded
    rules: [{{ $creations }}, {{ $resizes }}]
---
{{- /*
No good request depends on /validate, which the replicas of an older release lack while they serve
out an upgrade. Of new pods it is sent only those that it will deny, which also spares the others a call.
*/}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  {{- include "fairlead.registration" . | nindent 2 }}
webhooks:
  - name: pods.fairlead.io
    {{- include "fairlead.webhook" (merge (dict "path" "/validate" "enrolled" "NotIn") $common) | nindent 4 }}
    rules: [{{ $creations }}]
    matchConditions:
      - name: names-its-node
        expression: 'object.spec.schedulerName in {{ $ours }} && has(object.spec.nodeName)'
      - name: no-mirror
        expression: {{ include "fairlead.notMirror" . | quote }}
  - name: enrolled.fairlead.io
    {{- include "fairlead.webhook" (merge (dict "path" "/validate/enrolled" "enrolled" "In") $common) | nindent 4 }}
    rules: [{{ $creations }}]
    matchConditions:
      - name: escapes
        expression: >-
          object.spec.schedulerName in {{ $ours }} ? has(object.spec.nodeName) :
          !(request.userInfo.username in ["system:serviceaccount:kube-system:daemon-set-controller", "system:kube-controller-manager"] &&
          object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == "DaemonSet" && owner.?controller.orValue(false)))
      - name: no-mirror
        expression: {{ include "fairlead.notMirror" . | quote }}
  {{- /* Under Fail, the route that every release has backs it up. It judges a resize alike, and changes none. */}}
  {{- $checks := list (dict "name" "resizes" "path" "/validate" "failurePolicy" "Ignore") }}
  {{- if eq .Values.webhook.failurePolicy "Fail" }}
  {{- $checks = append $checks (dict "name" "required-resizes" "path" "/mutate") }}
  {{- end }}
  {{- range $checks }}
  - name: {{ .name }}.fairlead.io
    {{- include "fairlead.webhook" (merge . $common) | nindent 4 }}
    rules: [{{ $resizes }}]
    matchConditions:
      - name: ours-and-bound
        expression: 'oldObject.spec.schedulerName in {{ $ours }} && has(oldObject.spec.nodeName)'
  {{- end }}
{{- end }}
{{- end }}
