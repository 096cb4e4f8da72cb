placement:
  - {queue: "%specified", required: true}
  - {groups: [analysts], queue: adhoc.%user, create: true}
  - {queue: batch}
queues:
  - {name: batch, capacity: 70%, userLimits: {minimumPercent: 25}}
  - name: adhoc
    capacity: 30%
    parent: true
    maxCreatedChildren: 200
    leafTemplate: {capacity: 1w, maxRunningApps: 3}
