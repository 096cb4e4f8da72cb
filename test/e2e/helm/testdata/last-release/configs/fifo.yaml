# One queue that serves the oldest application first. See docs/simulator.md.
queues:
  - {name: jobs, policy: fifo}
