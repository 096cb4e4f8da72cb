# Each alert has a section in docs/runbook.md and a test in rules_test.yaml. Standbys report queues
# and nodes too, so those rules listen to the active replica alone.
groups:
  - name: fairlead
    rules:
      - alert: FairleadNoActiveReplica
        expr: absent(fairlead_active == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica of Fairlead is active, so none of its pods is being scheduled.

      - alert: FairleadConfigRefused
        expr: min(fairlead_config_last_reload_successful) == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Fairlead refused its configuration. A replica that restarts now may not come up.

      # A pool that an autoscaler has emptied raises it too, so it is only for information.
      - alert: FairleadConfigExceedsNodes
        expr: max(fairlead_config_warnings and on (instance) fairlead_active == 1) > 0
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "Guarantees, pools or selectors that the nodes cannot honour: {{ $value }}."

      - alert: FairleadQueueStarved
        expr: max by (queue) (fairlead_queue_starved and on (instance) fairlead_active == 1) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.queue }} has pods waiting that no limit holds back, and is below its guarantee or well below its fair share."

      - alert: FairleadBindsFailing
        expr: |
          sum(rate(fairlead_binds_total{outcome=~"failed|overloaded"}[5m]))
            / sum(rate(fairlead_binds_total[5m])) > 0.1
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of Fairlead's binds fail."

      # Either the API server says so, if it is scraped, or a replica that serves the webhook has
      # seen new pods, and none has been asked about one.
      - alert: FairleadWebhookNotReached
        expr: |
          sum(increase(apiserver_admission_webhook_fail_open_count{name=~".+[.]fairlead[.]io"}[10m])) > 0
          or sum(increase(apiserver_admission_webhook_rejection_count{name=~".+[.]fairlead[.]io",error_type="calling_webhook_error"}[10m])) > 0
          or (
            max(
              sum by (instance) (fairlead_queue_pods{queue="root"} - fairlead_queue_pods{queue="root"} offset 30m)
              + sum by (instance) (
                fairlead_queue_completed_pods_total{queue="root"} - fairlead_queue_completed_pods_total{queue="root"} offset 30m
              )
            ) > 0
            and sum(increase(fairlead_requests_total{verb="mutate"}[40m])) == 0
          )
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The API server does not reach Fairlead's webhook, so pods are neither enrolled nor gated.

      - alert: FairleadWatchStale
        expr: max by (instance, kind) (fairlead_watch_staleness_seconds) > 300
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has heard nothing of {{ $labels.kind }} for over five minutes."

      - alert: FairleadWatchUnavailable
        expr: min by (kind) (fairlead_watch_available) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The cluster forbids Fairlead to watch {{ $labels.kind }}, or does not serve them."

      - alert: FairleadGangEvictedInPart
        expr: |
          max(increase(fairlead_queue_refused_gang_evictions_total{queue="root"}[1h])) > 0
          and max(fairlead_queue_gangs{queue="root",state="terminating"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Members of a preempted gang hold their room for nothing, as their eviction is refused.

      # A cluster with no rated node at all counts plain CPUs, which is a choice and no mistake.
      - alert: FairleadUnratedNodes
        expr: |
          max(
            (fairlead_cluster_unrated_nodes > 0) < fairlead_cluster_nodes
            and on (instance) fairlead_active == 1
          )
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "Nodes with no CPU speed, unlike the others: {{ $value }}."

      # A standby that cannot read it would take over without budgets.
      - alert: FairleadStateUnreadable
        expr: min(fairlead_state_readable) == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Fairlead cannot read its stored usage, so no budget holds and no usage is stored.

      # Nothing is stored while the state is unreadable, which has its own alert.
      - alert: FairleadStateNotStored
        expr: max(fairlead_state_unsaved_seconds and on (instance) fairlead_state_readable == 1) > 120
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: "Fairlead has not stored its usage for {{ $value | humanizeDuration }}, and a restart would lose that much."

      - alert: FairleadBudgetNearlySpent
        expr: |
          max by (queue, resource) (
            fairlead_queue_budget_spent_seconds / fairlead_queue_budget_seconds
            and on (instance) fairlead_active == 1
            unless on (instance) fairlead_state_readable == 0
          ) >= 0.8 < 1
        for: 5m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.queue }} has spent {{ $value | humanizePercentage }} of its budget of {{ $labels.resource }}."

      # A budget of zero is spent from the start, on purpose.
      - alert: FairleadBudgetSpent
        expr: |
          max by (queue, resource) (
            fairlead_queue_budget_spent_seconds >= (fairlead_queue_budget_seconds > 0)
            and on (instance) fairlead_active == 1
            unless on (instance) fairlead_state_readable == 0
          )
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.queue }} has spent its budget of {{ $labels.resource }}, so its new work waits."
