# To compare with deploy/queues.yaml: maxima that slow batch work, and that no gang of training fits.
apiVersion: fairlead.io/v1
kind: SchedulerConfig
queues:
  - name: batch
    max: {vcores: 40}
  - name: analytics
    weight: 2
  - name: training
    weight: 3
    max: {vcores: 16}
