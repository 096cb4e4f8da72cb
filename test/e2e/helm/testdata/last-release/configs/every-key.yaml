schedulerNames: [a, b]
identity: serviceAccount
nodePolicy: pack
cpu:
  reference: old
  referenceScores: {integer: 4, float: 5, memory: 6}
  classes:
    - {name: old, nodeSelector: {cpu: [x, "y"]}, speed: 2, memory: 3}
locality: {rackLabel: rack, heartbeat: 250ms, nodeOpportunities: 7, rackOpportunities: 8, rackFullReset: false}
reservations: {enabled: false, threshold: {vcores: 1.5}, maxNodeShare: 0.2, delay: 0, stallTimeout: 1h30m}
gangTimeout: 1.5s
preemption: {enabled: true, dryRun: true, warning: 2m, utilizationThreshold: 0.7}
autoscalerVisiblePods: 3
calculator: memory
minimumAllocation: {vcores: 100m, memory: 1k}
maxMasterShare: unlimited
maxRunningAppsPerUser: 1e+06
maxRunningAppsByUser: {etl: 2}
placement:
  - {users: [u], groups: [g], applications: [a], queue: x.%user, create: true, createParents: true, required: true, defaultIsUnspecified: true}
  - reject: true
createdQueue: {weight: 3}
maxCreatedQueues: 9
createdQueueIdleTimeout: 4s
root: {policy: fair, maxCreatedChildren: 5}
queues:
  - name: p
    parent: true
    policy: capacityPriority
    guaranteed: {vcores: 0.5, memory: 1e+10}
    parentTemplate: {}
    leafTemplate:
      policy: fair
      weight: 0
      sizeBasedWeight: true
      priority: -2
      max: {"*": 50%, nvidia.com/gpu: 4}
      capacity: {vcores: 2w, memory: 1Gi}
      maxCapacity: 12.5%
      maxContainer: {memory: 512Mi}
      maxRunningApps: 1
      maxApps: 2
      maxAppsPerUser: 3
      maxMasterShare: 0.25
      userLimits: {minimumPercent: 10, factor: unlimited, weights: {"null": 2}}
      state: stopped
      submitAcl: {users: ["*"], groups: ["true"]}
      nodeSelector: [{a: {exists: false}}, {b: {notIn: [x], greaterThan: 3}, c: ""}]
      preemption: {guaranteeTimeout: 1s, fairShareTimeout: 2s, fairShareThreshold: 0.3, allowFrom: false}
