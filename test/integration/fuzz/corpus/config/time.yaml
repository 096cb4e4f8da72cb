history: {enabled: true, halfLife: 7d}
deviceClasses: {gpu.example.com: example.com/gpu}
nodePools:
  - {name: fast, nodeSelector: {kind: fast}, cost: {example.com/gpu: 2.5}}
queues:
  - name: a
    budget: {period: week, hours: {example.com/gpu: 1000, memory: 2Ti}}
    maxRuntime: 1d12h
