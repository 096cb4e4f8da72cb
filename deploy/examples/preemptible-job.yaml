# A Job that survives preemption. Fairlead evicts through the Eviction API, which gives the pod the
# condition DisruptionTarget. Without the rule below, each eviction counts toward backoffLimit.
apiVersion: batch/v1
kind: Job
metadata:
  name: preemptible
spec:
  backoffLimit: 0  # For the program's own failures; raise it as you like.
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions:
          - type: DisruptionTarget
  template:
    spec:
      schedulerName: fairlead
      restartPolicy: Never  # A podFailurePolicy needs this.
      containers:
        - name: main
          image: busybox
          command: [sleep, "600"]
          resources:
            requests: {cpu: "1", memory: 1Gi}
