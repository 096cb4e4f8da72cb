{{- $name := include "fairlead.name" . }}
{{- $api := include "fairlead.kubernetesApi" . | fromJson }}
{{- /* Managed clusters add a suffix, as in v1.33.4-gke.1, which no public image has. Argo CD may give only v1.33. */}}
{{- $version := semver .Capabilities.KubeVersion.Version }}
{{- $clusterVersion := printf "v%d.%d.%d" $version.Major $version.Minor $version.Patch -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "fairlead.schedulerLabels" . | nindent 4 }}
spec:
  replicas: {{ int .Values.replicaCount }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- include "fairlead.schedulerLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "fairlead.schedulerLabels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        kubectl.kubernetes.io/default-container: fairlead
        # kube-scheduler reads its file only once. Fairlead follows its own.
        checksum/kube-scheduler: {{ include "fairlead.kubeSchedulerConfig" . | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      priorityClassName: {{ .Values.priorityClassName | default $name | quote }}
      {{- include "fairlead.pod" (list . .Values) | nindent 6 }}
      affinity:
        {{- with .Values.affinity }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    {{- include "fairlead.schedulerLabels" . | nindent 20 }}
        {{- end }}
      containers:
        - name: fairlead
          {{- include "fairlead.container" . | nindent 10 }}
          args:
            - serve
            - --config=/etc/fairlead/config.yaml
            - --follow-lease={{ .Release.Namespace }}/{{ $name }}
            - --identity=$(POD_NAME)
            - --state={{ .Release.Namespace }}/{{ $name }}-state
            - --extender-listen=127.0.0.1:8888
            - --api-listen={{ if not .Values.api.expose }}127.0.0.1{{ end }}:8088
            - --metrics-listen=:9464
            {{- if not (kindIs "invalid" .Values.metricsCreatedQueues) }}
            - --metrics-created-queues={{ int .Values.metricsCreatedQueues }}
            {{- end }}
            {{- if .Values.webhook.enabled }}
            - --webhook-listen=:{{ int .Values.webhook.port }}
            - --webhook-cert=/etc/webhook/tls.crt
            - --webhook-key=/etc/webhook/tls.key
            {{- end }}
            {{- if $api.enabled }}
            - --kubernetes-api-listen=:{{ int $api.port }}
            - --kubernetes-api-cert=/etc/webhook/tls.crt
            - --kubernetes-api-key=/etc/webhook/tls.key
            - --kubernetes-api-ca=/etc/webhook/ca.crt
            - --kubernetes-api-name={{ $name }}.{{ .Release.Namespace }}.svc
            {{- end }}
            - --api-qps={{ .Values.apiQps }}
            - --log-level={{ .Values.logLevel }}
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
          ports:
            - {name: metrics, containerPort: 9464}
            {{- if .Values.api.expose }}
            - {name: api, containerPort: 8088}
            {{- end }}
            {{- if .Values.webhook.enabled }}
            - {name: webhook, containerPort: {{ int .Values.webhook.port }}}
            {{- end }}
            {{- if $api.enabled }}
            - {name: kubernetes-api, containerPort: {{ int $api.port }}}
            {{- end }}
          {{- if include "fairlead.servesTls" . }}
          # The API server goes on connecting to the webhook until the pod has left the Service.
          lifecycle:
            preStop: {sleep: {seconds: 3}}
          {{- end }}
          livenessProbe:
            httpGet: {path: /healthz, port: 9464}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: 9464}
            periodSeconds: 2
            timeoutSeconds: 2
          resources: {{ toJson .Values.resources }}
          volumeMounts:
            - {name: config, mountPath: /etc/fairlead, readOnly: true}
            {{- if include "fairlead.servesTls" . }}
            - {name: webhook, mountPath: /etc/webhook, readOnly: true}
            {{- end }}
        - name: kube-scheduler
          {{- with .Values.kubeScheduler }}
          image: {{ printf "%s:%s" .image.repository (.image.tag | default $clusterVersion) | quote }}
          command: [kube-scheduler]
          args:
            - --config=/etc/fairlead/kube-scheduler.yaml
            - --secure-port=0
            {{- range .extraArgs }}
            - {{ quote . }}
            {{- end }}
          resources: {{ toJson .resources }}
          {{- end }}
          {{- include "fairlead.containerSecurity" . | nindent 10 }}
          # This port is Fairlead's. If Fairlead is dead, kube-scheduler is stopped and frees the Lease.
          livenessProbe:
            httpGet: {path: /healthz, port: 9464}
            periodSeconds: 3
            timeoutSeconds: 3
            failureThreshold: 3
            terminationGracePeriodSeconds: 5
          volumeMounts:
            - {name: config, mountPath: /etc/fairlead, readOnly: true}
      volumes:
        - name: config
          configMap: {name: {{ $name }}}
        {{- if include "fairlead.servesTls" . }}
        - name: webhook
          secret: {secretName: {{ include "fairlead.webhookSecret" . }}}
        {{- end }}
