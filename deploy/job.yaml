# An ordinary Job. The two marked lines are all that Fairlead needs.
apiVersion: batch/v1
kind: Job
metadata:
  name: report
spec:
  parallelism: 4
  completions: 8
  template:
    metadata:
      labels:
        fairlead.io/queue: analytics  # <-- optional; the default is the namespace's queue
    spec:
      schedulerName: fairlead  # <--
      restartPolicy: Never
      containers:
        - name: main
          image: busybox
          command: [sleep, "3"]
          resources:
            requests: {cpu: "1", memory: 1Gi}
