# Generated from charts/fairlead by `make manifests`. Make your changes in kustomization.yaml.
---
# Source: fairlead/templates/availability.yaml
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: fairlead
  labels:
    app.kubernetes.io/name: fairlead
    app.kubernetes.io/instance: "fairlead"
    app.kubernetes.io/component: scheduler
value: 1000000000  # The highest that is not reserved for the system.
description: Lets Fairlead start on a cluster that its own jobs have filled.
---
# Source: fairlead/templates/availability.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: fairlead
  namespace: "fairlead"
  labels:
    app.kubernetes.io/name: fairlead
    app.kubernetes.io/instance: "fairlead"
    app.kubernetes.io/component: scheduler
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: fairlead
      app.kubernetes.io/instance: "fairlead"
      app.kubernetes.io/component: scheduler
---
# Source: fairlead/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  namespace: "fairlead"
  name: fairlead
  labels:
    app.kubernetes.io/name: fairlead
    app.kubernetes.io/instance: "fairlead"
    app.kubernetes.io/component: scheduler
---
# Source: fairlead/templates/config.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: fairlead
  namespace: "fairlead"
  labels:
    app.kubernetes.io/name: fairlead
    app.kubernetes.io/instance: "fairlead"
    app.kubernetes.io/component: scheduler
data:
  config.yaml: |
    apiVersion: fairlead.io/v1
    kind: SchedulerConfig
  kube-scheduler.yaml: |
    apiVersion: kubescheduler.config.k8s.io/v1
    kind: KubeSchedulerConfiguration
    profiles:
      - schedulerName: "fairlead"
    clientConnection:
      kubeconfig: ""
      qps: 1000
      burst: 2000
    leaderElection:
      leaderElect: true
      resourceNamespace: "fairlead"
      resourceName: fairlead
      leaseDuration: 10s
      renewDeadline: 7s
      retryPeriod: 1s
    # Before Kubernetes 1.33, a pod that Fairlead wakes first sits out its backoff.
    podMaxBackoffSeconds: 1
    percentageOfNodesToScore: 1
    extenders:
      - urlPrefix: http://127.0.0.1:8888
        filterVerb: filter
        prioritizeVerb: prioritize
        preemptVerb: preempt
        bindVerb: bind
        weight: 10
        nodeCacheCapable: true
        # If true, a pod whose bind Fairlead refuses would be bound all the same.
        ignorable: false

---
# Source: fairlead/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fairlead
  labels:
    app.kubernetes.io/name: fairlead
    app.kubernetes.io/instance: "fairlead"
    app.kubernetes.io/component: scheduler
rules:
  - {apiGroups: [""], resources: [namespaces, nodes], verbs: [list, watch]}
  - {apiGroups: [""], resources: [persistentvolumeclaims, persistentvolumes], verbs: [list, watch]}
  - {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [list, watch]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
  - {apiGroups: [resource.k8s.io], resources: [deviceclasses, resourceslices, resourceclaims, resourceclaimtemplates], verbs: [list, watch]}
  - {apiGroups: [scheduling.k8s.io, scheduling.x-k8s.io, scheduling.volcano.sh], resources: [podgroups], verbs: [get]}
  - {apiGroups: [scheduling.k8s.io], resources: [workloads], verbs: [get]}
  - {apiGroups: [batch], resources: [jobs, cronjobs], verbs: [get]}
  - {apiGroups: [apps], resources: [deployments, replicasets, statefulsets, daemonsets], verbs: [get]}
  - {apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [get]}
  - {apiGroups: [kubeflow.org], resources: [pytorchjobs], verbs: [get]}
  - {apiGroups: [ray.io], resources: [rayclusters, rayjobs], verbs: [get]}
  - {apiGroups: [leaderworkerset.x-k8s.io], resources: [leaderworkersets], verbs: [get]}
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, patch]}
  - {apiGroups: [""], resources: [pods/status, pods/resize], verbs: [patch]}
  - {apiGroups: [""], resources: [pods/binding, pods/eviction], verbs: [create]}
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
---
# Source: fairlead/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: fairlead
  labels:
    app.kubernetes.io/name: fairlead
    app.kubernetes.io/instance: "fairlead"
    app.kubernetes.io/component: scheduler
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: fairlead}
subjects:
  - {kind: ServiceAccount, name: fairlead, namespace: "fairlead"}
---
# Source: fairlead/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: fairlead:kube-scheduler
  labels:
    app.kubernetes.io/name: fairlead
    app.kubernetes.io/instance: "fairlead"
    app.kubernetes.io/component: scheduler
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:kube-scheduler"}
subjects:
  - {kind: ServiceAccount, name: fairlead, namespace: "fairlead"}
---
# Source: fairlead/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: fairlead:volume-scheduler
  labels:
    app.kubernetes.io/name: fairlead
    app.kubernetes.io/instance: "fairlead"
    app.kubernetes.io/component: scheduler
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:volume-scheduler"}
subjects:
  - {kind: ServiceAccount, name: fairlead, namespace: "fairlead"}
---
# Source: fairlead/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: fairlead
  namespace: "fairlead"
  labels:
    app.kubernetes.io/name: fairlead
    app.kubernetes.io/instance: "fairlead"
    app.kubernetes.io/component: scheduler
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [fairlead], verbs: [get, update]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, create, delete]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [fairlead-state], verbs: [patch]}
---
# Source: fairlead/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: fairlead
  namespace: "fairlead"
  labels:
    app.kubernetes.io/name: fairlead
    app.kubernetes.io/instance: "fairlead"
    app.kubernetes.io/component: scheduler
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: fairlead}
subjects:
  - {kind: ServiceAccount, name: fairlead, namespace: "fairlead"}

---
# Source: fairlead/templates/service.yaml
apiVersion: v1
kind: Service
metadata:
  name: fairlead
  namespace: "fairlead"
  labels:
    app.kubernetes.io/name: fairlead
    app.kubernetes.io/instance: "fairlead"
    app.kubernetes.io/component: scheduler
spec:
  selector:
    app.kubernetes.io/name: fairlead
    app.kubernetes.io/instance: "fairlead"
    app.kubernetes.io/component: scheduler
  ports:
    - {name: metrics, port: 9464, targetPort: metrics}

---
# Source: fairlead/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: fairlead
  namespace: "fairlead"
  labels:
    app.kubernetes.io/name: fairlead
    app.kubernetes.io/instance: "fairlead"
    app.kubernetes.io/component: scheduler
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      app.kubernetes.io/name: fairlead
      app.kubernetes.io/instance: "fairlead"
      app.kubernetes.io/component: scheduler
  template:
    metadata:
      labels:
        app.kubernetes.io/component: scheduler
        app.kubernetes.io/instance: fairlead
        app.kubernetes.io/name: fairlead
      annotations:
        kubectl.kubernetes.io/default-container: fairlead
        # kube-scheduler reads its file only once. Fairlead follows its own.
        checksum/kube-scheduler: "fd62c08e75dc764873633ea737b58b95535e3cce4fa1fd5e7c3ba2abac92599a"
    spec:
      serviceAccountName: fairlead
      priorityClassName: "fairlead"
      securityContext: {"runAsGroup":65532,"runAsNonRoot":true,"runAsUser":65532,"seccompProfile":{"type":"RuntimeDefault"}}
      nodeSelector: {"kubernetes.io/os":"linux"}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: fairlead
                    app.kubernetes.io/instance: "fairlead"
                    app.kubernetes.io/component: scheduler
      containers:
        - name: fairlead
          image: "fairlead:0.2.0"
          imagePullPolicy: IfNotPresent
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          args:
            - serve
            - --config=/etc/fairlead/config.yaml
            - --follow-lease=fairlead/fairlead
            - --identity=$(POD_NAME)
            - --state=fairlead/fairlead-state
            - --extender-listen=127.0.0.1:8888
            - --api-listen=127.0.0.1:8088
            - --metrics-listen=:9464
            - --api-qps=0
            - --log-level=info
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
          ports:
            - {name: metrics, containerPort: 9464}
          livenessProbe:
            httpGet: {path: /healthz, port: 9464}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: 9464}
            periodSeconds: 2
            timeoutSeconds: 2
          resources: {"requests":{"cpu":"250m","memory":"256Mi"}}
          volumeMounts:
            - {name: config, mountPath: /etc/fairlead, readOnly: true}
        - name: kube-scheduler
          image: "registry.k8s.io/kube-scheduler:v1.34.3"
          command: [kube-scheduler]
          args:
            - --config=/etc/fairlead/kube-scheduler.yaml
            - --secure-port=0
          resources: {"requests":{"cpu":"250m","memory":"256Mi"}}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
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
          configMap: {name: fairlead}

---
# Source: fairlead/templates/availability.yaml
# Otherwise the Lease's renewals would wait in one queue with the account's own binds and lists.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: fairlead
  labels:
    app.kubernetes.io/name: fairlead
    app.kubernetes.io/instance: "fairlead"
    app.kubernetes.io/component: scheduler
spec:
  priorityLevelConfiguration: {name: leader-election}
  matchingPrecedence: 200  # That of the cluster's own workload-leader-election.
  distinguisherMethod: {type: ByUser}
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount: {name: fairlead, namespace: "fairlead"}
      resourceRules:
        - apiGroups: [coordination.k8s.io]
          resources: [leases]
          verbs: [get, create, update]
          namespaces: ["fairlead"]

---
# Source: fairlead/templates/admission-policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: fairlead
  labels:
    app.kubernetes.io/name: fairlead
    app.kubernetes.io/instance: "fairlead"
    app.kubernetes.io/component: scheduler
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
      expression: request.userInfo.username != "system:serviceaccount:fairlead:fairlead"
  variables:
    - name: after
      expression: "object.metadata.?annotations.orValue({})"
    - name: before
      expression: "oldObject == null ? {} : oldObject.metadata.?annotations.orValue({})"
  validations:
    - expression: variables.after[?"fairlead.io/charge"] == variables.before[?"fairlead.io/charge"]
      message: only Fairlead may set, change or remove the annotation fairlead.io/charge
      reason: Forbidden
    - expression: variables.after[?"fairlead.io/preempt-at"] == variables.before[?"fairlead.io/preempt-at"]
      message: only Fairlead may set, change or remove the annotation fairlead.io/preempt-at
      reason: Forbidden
---
# Source: fairlead/templates/availability.yaml
# Any pod may name any class, and with this one it would preempt all others.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: fairlead-priority
  labels:
    app.kubernetes.io/name: fairlead
    app.kubernetes.io/instance: "fairlead"
    app.kubernetes.io/component: scheduler
spec:
  matchConstraints:
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: ["fairlead"]}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
  validations:
    - expression: object.spec.?priorityClassName.orValue("") != "fairlead"
      message: the PriorityClass fairlead is only for Fairlead's own pods
      reason: Forbidden
---
# Source: fairlead/templates/admission-policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: fairlead
  labels:
    app.kubernetes.io/name: fairlead
    app.kubernetes.io/instance: "fairlead"
    app.kubernetes.io/component: scheduler
spec:
  policyName: fairlead
  validationActions: [Deny]

---
# Source: fairlead/templates/availability.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: fairlead-priority
  labels:
    app.kubernetes.io/name: fairlead
    app.kubernetes.io/instance: "fairlead"
    app.kubernetes.io/component: scheduler
spec:
  policyName: fairlead-priority
  validationActions: [Deny]
