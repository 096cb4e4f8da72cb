# An example configuration, and the one that `make demo` runs:
#
#   fairlead serve --config queues.yaml
apiVersion: fairlead.io/v1
kind: SchedulerConfig

# A pod is charged its CPU request times the speed of its node, in vcores.
cpu:
  reference: standard
  classes:
    - {name: old, nodeSelector: {example.com/cpu: old}, speed: 0.75}
    - {name: standard, nodeSelector: {example.com/cpu: standard}, speed: 1}
    - {name: fast, nodeSelector: {example.com/cpu: fast}, speed: 1.5}

# Busy queues divide the cluster by weight, and an idle queue's share goes to the others.
queues:
  - name: batch
    weight: 1
  - name: analytics
    weight: 2
    guaranteed: {vcores: 10}
  - name: training
    weight: 3
    max: {vcores: 80%}
