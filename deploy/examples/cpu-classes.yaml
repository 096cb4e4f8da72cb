# Starting values for the CPU speeds of a GKE cluster. Copy the `cpu` section into your configuration.
#
# Each speed is the CoreMark score of the family's standard 8-vCPU machine, divided by 8. The
# reference turns them into ratios: an n1 node has speed 1, and a t2d node 2.29.
#
# Source: Google's measurements with PerfKitBenchmarker, published under CC BY 4.0 at
#   https://cloud.google.com/compute/docs/benchmarks-linux
# as collected in instances/series/cpu/coremark.csv (snapshot 6df0dc70, last changed 2024-06-24) of
#   https://github.com/Cyclenerd/google-cloud-compute-machine-types (Apache-2.0).
# The division by 8 is ours.
#
# Limits:
# - CoreMark is a small integer benchmark, and predicts real programs only roughly. It says nothing of
#   floating point or memory, so all three profiles get the same speed.
# - A family can run on several CPU platforms. Only the one named beside it was measured.
# - A vCPU is a whole core on t2a and t2d, and one of a core's two threads on the others.
# - Do not add figures from another table, since methods differ. Measure with `fairlead calibrate`.
# - A node of any other family is unrated, and has speed 1.
apiVersion: fairlead.io/v1
kind: SchedulerConfig
cpu:
  reference: n1
  classes:
    - {name: e2, nodeSelector: {cloud.google.com/machine-family: e2}, speed: 12995}  # Intel
    - {name: n1, nodeSelector: {cloud.google.com/machine-family: n1}, speed: 13020}  # Skylake
    - {name: g2, nodeSelector: {cloud.google.com/machine-family: g2}, speed: 14000}  # Cascade Lake
    - {name: n2, nodeSelector: {cloud.google.com/machine-family: n2}, speed: 17321}  # Ice Lake
    - {name: c2, nodeSelector: {cloud.google.com/machine-family: c2}, speed: 18339}  # Cascade Lake
    - {name: c3, nodeSelector: {cloud.google.com/machine-family: c3}, speed: 20043}  # Sapphire Rapids
    - {name: n2d, nodeSelector: {cloud.google.com/machine-family: n2d}, speed: 20482}  # Milan
    - {name: n4, nodeSelector: {cloud.google.com/machine-family: n4}, speed: 22207}  # Emerald Rapids
    - {name: c2d, nodeSelector: {cloud.google.com/machine-family: c2d}, speed: 22240}  # Milan
    - {name: t2a, nodeSelector: {cloud.google.com/machine-family: t2a}, speed: 23526}  # Ampere
    - {name: c3d, nodeSelector: {cloud.google.com/machine-family: c3d}, speed: 24073}  # Genoa
    - {name: t2d, nodeSelector: {cloud.google.com/machine-family: t2d}, speed: 29817}  # Milan
