apiVersion: v2
name: fairlead
description: The queues of Hadoop YARN for a stock kube-scheduler
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.30.0-0"
keywords: [scheduler, queues, batch, yarn]
