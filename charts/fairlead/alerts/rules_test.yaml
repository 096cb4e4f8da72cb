# promtool test rules rules_test.yaml.
rule_files: [rules.yaml]
tests:
  - name: a takeover is quiet, and standbys alone or no replica at all are not
    interval: 1m
    input_series:
      - {series: 'fairlead_active{instance="a"}', values: 1 1 0 0 0 0 0 0 0 0 0 stale}
      - {series: 'fairlead_active{instance="b"}', values: 0 0 0 1 1 1 0 0 0 0 0 stale}
    alert_rule_test:
      - {alertname: FairleadNoActiveReplica, eval_time: 2m}
      - {alertname: FairleadNoActiveReplica, eval_time: 5m}
      - alertname: FairleadNoActiveReplica
        eval_time: 9m
        exp_alerts: &nobody
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No replica of Fairlead is active, so none of its pods is being scheduled.
      - {alertname: FairleadNoActiveReplica, eval_time: 20m, exp_alerts: *nobody}

  - name: one replica's refusal fires until the file is mended
    interval: 1m
    input_series:
      - {series: 'fairlead_config_last_reload_successful{instance="a"}', values: 1x9}
      - {series: 'fairlead_config_last_reload_successful{instance="b"}', values: 1 0x4 1x3}
    alert_rule_test:
      - alertname: FairleadConfigRefused
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Fairlead refused its configuration. A replica that restarts now may not come up.
      - {alertname: FairleadConfigRefused, eval_time: 7m}

  - name: only the active replica's starved queues count
    interval: 1m
    input_series:
      - {series: 'fairlead_active{instance="a"}', values: 1x20}
      - {series: 'fairlead_active{instance="b"}', values: 0x20}
      - {series: 'fairlead_queue_starved{instance="a",queue="root.etl"}', values: 1x20}
      - {series: 'fairlead_queue_starved{instance="a",queue="root.ml"}', values: 0x20}
      - {series: 'fairlead_queue_starved{instance="b",queue="root.ml"}', values: 1x20}
    alert_rule_test:
      - {alertname: FairleadQueueStarved, eval_time: 14m}
      - alertname: FairleadQueueStarved
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, queue: root.etl}
            exp_annotations:
              summary: root.etl has pods waiting that no limit holds back, and is below its guarantee or well below its fair share.

  - name: the API server keeps passing pods without the webhook
    interval: 1m
    input_series:
      - {series: 'apiserver_admission_webhook_fail_open_count{name="enrolled.fairlead.io"}', values: 0+1x30}
    alert_rule_test:
      - alertname: FairleadWebhookNotReached
        eval_time: 20m
        exp_alerts: &unreached
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The API server does not reach Fairlead's webhook, so pods are neither enrolled nor gated.

  - name: the API server keeps refusing pods for want of the webhook
    interval: 1m
    input_series:
      - {series: 'apiserver_admission_webhook_rejection_count{name="pods.fairlead.io",error_type="calling_webhook_error"}', values: 0+1x30}
    alert_rule_test:
      - {alertname: FairleadWebhookNotReached, eval_time: 20m, exp_alerts: *unreached}

  - name: one failed call, denials and another webhook's failures are quiet
    interval: 1m
    input_series:
      - {series: 'apiserver_admission_webhook_fail_open_count{name="pods.fairlead.io"}', values: 0 1x30}
      - {series: 'apiserver_admission_webhook_rejection_count{name="pods.fairlead.io",error_type="no_error"}', values: 0+1x30}
      - {series: 'apiserver_admission_webhook_fail_open_count{name="pods.example.com"}', values: 0+1x30}
    alert_rule_test:
      - {alertname: FairleadWebhookNotReached, eval_time: 17m}

  - name: pods come and go, and no replica is asked about them until one is
    interval: 1m
    input_series:
      - {series: 'fairlead_queue_pods{instance="a",queue="root",state="running"}', values: 5x70}
      - {series: 'fairlead_queue_completed_pods_total{instance="a",queue="root"}', values: 0+1x70}
      - {series: 'fairlead_requests_total{instance="a",verb="mutate",code="200"}', values: 0x70}
      - {series: 'fairlead_requests_total{instance="b",verb="mutate",code="200"}', values: 0x55 1+1x14}
    alert_rule_test:
      - {alertname: FairleadWebhookNotReached, eval_time: 50m, exp_alerts: *unreached}
      - {alertname: FairleadWebhookNotReached, eval_time: 60m}

  - name: a backlog that drains needs no webhook
    interval: 1m
    input_series:
      - {series: 'fairlead_queue_pods{instance="a",queue="root",state="pending"}', values: 100-1x70}
      - {series: 'fairlead_queue_pods{instance="a",queue="root",state="running"}', values: 5x70}
      - {series: 'fairlead_queue_completed_pods_total{instance="a",queue="root"}', values: 0+1x70}
      - {series: 'fairlead_requests_total{instance="a",verb="mutate",code="200"}', values: 105x70}
    alert_rule_test:
      - {alertname: FairleadWebhookNotReached, eval_time: 60m}

  - name: a webhook that is turned off is not missed
    interval: 1m
    input_series:
      - {series: 'fairlead_queue_pods{instance="a",queue="root",state="running"}', values: 0+1x70}
      - {series: 'fairlead_queue_completed_pods_total{instance="a",queue="root"}', values: 0x70}
      - {series: 'fairlead_requests_total{instance="a",verb="filter",code="200"}', values: 0+1x70}
    alert_rule_test:
      - {alertname: FairleadWebhookNotReached, eval_time: 60m}

  - name: a quarter of the binds fail
    interval: 1m
    input_series:
      - {series: 'fairlead_binds_total{outcome="bound"}', values: 0+30x20}
      - {series: 'fairlead_binds_total{outcome="failed"}', values: 0+10x20}
    alert_rule_test:
      - alertname: FairleadBindsFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: 25% of Fairlead's binds fail.}

  - name: refusals by a limit and a rare failure are normal
    interval: 1m
    input_series:
      - {series: 'fairlead_binds_total{outcome="bound"}', values: 0+30x20}
      - {series: 'fairlead_binds_total{outcome="refused"}', values: 0+30x20}
      - {series: 'fairlead_binds_total{outcome="failed"}', values: 0+1x20}
    alert_rule_test:
      - {alertname: FairleadBindsFailing, eval_time: 15m}

  - name: a quiet watch is not a stale one
    interval: 1m
    input_series:
      - {series: 'fairlead_watch_staleness_seconds{instance="a",kind="nodes"}', values: 60x10}
      - {series: 'fairlead_watch_staleness_seconds{instance="a",kind="pods"}', values: 0+60x10}
    alert_rule_test:
      - {alertname: FairleadWatchStale, eval_time: 5m}
      - alertname: FairleadWatchStale
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, kind: pods}
            exp_annotations: {summary: a has heard nothing of pods for over five minutes.}

  - name: a kind that stays refused fires once for all replicas, and a moment's refusal does not
    interval: 1m
    input_series:
      - {series: 'fairlead_watch_available{instance="a",kind="pods"}', values: 1x4 0 0 1x13}
      - {series: 'fairlead_watch_available{instance="a",kind="storageclasses"}', values: 0x9 1x10}
      - {series: 'fairlead_watch_available{instance="b",kind="storageclasses"}', values: 0x9 1x10}
    alert_rule_test:
      - {alertname: FairleadWatchUnavailable, eval_time: 4m}
      - alertname: FairleadWatchUnavailable
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, kind: storageclasses}
            exp_annotations:
              summary: The cluster forbids Fairlead to watch storageclasses, or does not serve them.
      - {alertname: FairleadWatchUnavailable, eval_time: 11m}

  - name: a gang is evicted in part until its last member has gone
    interval: 1m
    input_series:
      - {series: 'fairlead_queue_refused_gang_evictions_total{instance="a",queue="root"}', values: 0x19 2x40}
      - {series: 'fairlead_queue_gangs{instance="a",queue="root",state="terminating"}', values: 1x39 stale}
    alert_rule_test:
      - {alertname: FairleadGangEvictedInPart, eval_time: 15m}
      - alertname: FairleadGangEvictedInPart
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Members of a preempted gang hold their room for nothing, as their eviction is refused.
      - {alertname: FairleadGangEvictedInPart, eval_time: 45m}

  - name: unrated nodes count only beside rated ones
    interval: 1m
    input_series:
      - {series: 'fairlead_active{instance="a"}', values: 1x120}
      - {series: 'fairlead_cluster_nodes{instance="a"}', values: 10x120}
      - {series: 'fairlead_cluster_unrated_nodes{instance="a"}', values: 10x39 3x39 0x39}
    alert_rule_test:
      - {alertname: FairleadUnratedNodes, eval_time: 35m}
      - alertname: FairleadUnratedNodes
        eval_time: 75m
        exp_alerts:
          - exp_labels: {severity: info}
            exp_annotations: {summary: "Nodes with no CPU speed, unlike the others: 3."}
      - {alertname: FairleadUnratedNodes, eval_time: 115m}

  - name: warnings about the nodes fire once they have lasted, and only from the active replica
    interval: 1m
    input_series:
      - {series: 'fairlead_active{instance="a"}', values: 1x90}
      - {series: 'fairlead_active{instance="b"}', values: 0x90}
      - {series: 'fairlead_config_warnings{instance="a"}', values: 2x39 0x50}
      - {series: 'fairlead_config_warnings{instance="b"}', values: 5x90}
    alert_rule_test:
      - {alertname: FairleadConfigExceedsNodes, eval_time: 25m}
      - alertname: FairleadConfigExceedsNodes
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: info}
            exp_annotations: {summary: "Guarantees, pools or selectors that the nodes cannot honour: 2."}
      - {alertname: FairleadConfigExceedsNodes, eval_time: 85m}

  - name: an unreadable state fires until it is mended, and not as unstored too
    interval: 1m
    input_series:
      - {series: 'fairlead_state_readable{instance="a"}', values: 1 0x9 1x5}
      - {series: 'fairlead_state_readable{instance="b"}', values: 1x16}
      - {series: 'fairlead_state_unsaved_seconds{instance="a"}', values: 0+60x10 10x5}
    alert_rule_test:
      - {alertname: FairleadStateUnreadable, eval_time: 2m}
      - alertname: FairleadStateUnreadable
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Fairlead cannot read its stored usage, so no budget holds and no usage is stored.
      - {alertname: FairleadStateNotStored, eval_time: 9m}
      - {alertname: FairleadStateUnreadable, eval_time: 12m}

  - name: writes that keep failing fire, and a few do not
    interval: 1m
    input_series:
      - {series: 'fairlead_state_readable{instance="a"}', values: 1x20}
      - {series: 'fairlead_state_unsaved_seconds{instance="a"}', values: 20 80 140 20 0+60x10 15x5}
    alert_rule_test:
      - {alertname: FairleadStateNotStored, eval_time: 2m}
      - {alertname: FairleadStateNotStored, eval_time: 6m}
      - alertname: FairleadStateNotStored
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Fairlead has not stored its usage for 8m 0s, and a restart would lose that much.
      - {alertname: FairleadStateNotStored, eval_time: 16m}

  - name: a budget is nearly spent, spent and renewed, by the active replica's count
    interval: 1m
    input_series:
      - {series: 'fairlead_active{instance="a"}', values: 1x40}
      - {series: 'fairlead_active{instance="b"}', values: 0x40}
      - {series: 'fairlead_queue_budget_seconds{instance="a",queue="root.ml",resource="vcores"}', values: 100x40}
      - {series: 'fairlead_queue_budget_spent_seconds{instance="a",queue="root.ml",resource="vcores"}', values: 79x9 80x9 100x9 0x10}
      - {series: 'fairlead_queue_budget_seconds{instance="b",queue="root.ml",resource="vcores"}', values: 100x40}
      - {series: 'fairlead_queue_budget_spent_seconds{instance="b",queue="root.ml",resource="vcores"}', values: 90x9 100x30}
      - {series: 'fairlead_queue_budget_seconds{instance="a",queue="root.shut",resource="vcores"}', values: 0x40}
      - {series: 'fairlead_queue_budget_spent_seconds{instance="a",queue="root.shut",resource="vcores"}', values: 0x40}
    alert_rule_test:
      - {alertname: FairleadBudgetNearlySpent, eval_time: 9m}
      - alertname: FairleadBudgetNearlySpent
        eval_time: 19m
        exp_alerts:
          - exp_labels: {severity: info, queue: root.ml, resource: vcores}
            exp_annotations: {summary: root.ml has spent 80% of its budget of vcores.}
      - {alertname: FairleadBudgetSpent, eval_time: 19m}
      - {alertname: FairleadBudgetNearlySpent, eval_time: 29m}
      - alertname: FairleadBudgetSpent
        eval_time: 29m
        exp_alerts:
          - exp_labels: {severity: warning, queue: root.ml, resource: vcores}
            exp_annotations: {summary: "root.ml has spent its budget of vcores, so its new work waits."}
      - {alertname: FairleadBudgetSpent, eval_time: 32m}

  - name: suspended budgets hold nothing back, and are quiet
    interval: 1m
    input_series:
      - {series: 'fairlead_active{instance="a"}', values: 1x20}
      - {series: 'fairlead_state_readable{instance="a"}', values: 0x20}
      - {series: 'fairlead_queue_budget_seconds{instance="a",queue="root.ml",resource="vcores"}', values: 100x20}
      - {series: 'fairlead_queue_budget_spent_seconds{instance="a",queue="root.ml",resource="vcores"}', values: 90x9 100x10}
    alert_rule_test:
      - {alertname: FairleadBudgetNearlySpent, eval_time: 9m}
      - {alertname: FairleadBudgetSpent, eval_time: 19m}
