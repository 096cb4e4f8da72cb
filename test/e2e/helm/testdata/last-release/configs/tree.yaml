apiVersion: fairlead.io/v1
kind: SchedulerConfig
schedulerNames: [fairlead]
identity: namespace
nodePolicy: spread
cpu:
  reference: n1
  classes:
    - {name: n1, nodeSelector: {cloud.google.com/machine-family: n1}, speed: 1.0}
    - {name: c3, nodeSelector: {cloud.google.com/machine-family: c3}, speed: 1.54}
locality: {rackLabel: topology.kubernetes.io/zone, nodeDelay: 3s, rackDelay: 3s}
preemption: {enabled: false, warning: 15s}
queues:                             # root's children
  - name: analytics
    weight: 2
    guaranteed: {vcores: 10, memory: 20Gi}
    max: {vcores: 40, memory: 50%, nvidia.com/gpu: 4}
    queues:
      - name: etl
        policy: fifo
        maxRunningApps: 5
        maxMasterShare: 0.5
        state: running
        preemption: {guaranteeTimeout: 30s, fairShareTimeout: 2m, fairShareThreshold: 0.5, allowFrom: true}
