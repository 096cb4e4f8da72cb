# One queue that its applications share equally, with the default delay scheduling.
queues:
  - {name: jobs, policy: fair}
