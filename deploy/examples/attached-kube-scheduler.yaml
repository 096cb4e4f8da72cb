# What to add to the configuration of a kube-scheduler that you run already. See docs/install.md.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: default-scheduler
  - schedulerName: fairlead
podMaxBackoffSeconds: 1
extenders:
  - urlPrefix: https://fairlead.example.com:8888
    enableHTTPS: true
    tlsConfig:
      caFile: /etc/kubernetes/fairlead/ca.crt  # Without it, any server would be believed.
      certFile: /etc/kubernetes/fairlead/client.crt
      keyFile: /etc/kubernetes/fairlead/client.key
    filterVerb: filter
    prioritizeVerb: prioritize
    preemptVerb: preempt
    bindVerb: bind
    weight: 10
    nodeCacheCapable: true
    ignorable: false
