# Four workers that start together or not at all. The Job is their application.
apiVersion: batch/v1
kind: Job
metadata:
  name: training
spec:
  completionMode: Indexed
  parallelism: 4
  completions: 4
  template:
    metadata:
      annotations:
        fairlead.io/gang-size: "4"
    spec:
      schedulerName: fairlead
      restartPolicy: Never
      containers:
        - name: worker
          image: busybox
          command: [sleep, "3"]
          resources:
            requests: {cpu: "1", memory: 1Gi}
