# As fair.yaml, but no pod waits for a node that holds its data.
locality: {nodeDelay: 0s, rackDelay: 0s}
queues:
  - {name: jobs, policy: fair}
