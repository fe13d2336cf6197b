# For `promtool test rules`. A sample a minute. In each case only the queue named "bad" may fire.
rule_files: [../../deploy/prometheus/alerts.yml]
evaluation_interval: 1m

tests:
  - name: a stuck lane, a slow backfill and a short spike
    interval: 1m
    input_series:
      - {series: 'sentiq_queue_oldest_age_seconds{queue="bad", lane="live", instance="a"}', values: 0+60x90}
      - {series: 'sentiq_queue_oldest_age_seconds{queue="bad", lane="live", instance="b"}', values: 0+60x90}
      - {series: 'sentiq_queue_oldest_age_seconds{queue="bad", lane="repair"}', values: 0+60x90}
      - {series: 'sentiq_queue_oldest_age_seconds{queue="backfill", lane="bulk"}', values: 3000x90}
      - {series: 'sentiq_queue_oldest_age_seconds{queue="spike", lane="live"}', values: 1x8 400 400 1x80}
    alert_rule_test:
      - {alertname: SentiqBacklogOld, eval_time: 7m, exp_alerts: []}
      - alertname: SentiqBacklogOld
        eval_time: 10m
        exp_alerts:
          - exp_labels: {queue: bad, lane: live, severity: critical}
            exp_annotations:
              summary: A live review in queue bad has waited 10m 0s.
              runbook: docs/operations.md#sentiqbacklogold
      - alertname: SentiqBacklogOld
        eval_time: 80m
        exp_alerts:
          - exp_labels: {queue: bad, lane: live, severity: critical}
            exp_annotations:
              summary: A live review in queue bad has waited 1h 20m 0s.
              runbook: docs/operations.md#sentiqbacklogold
          - exp_labels: {queue: bad, lane: repair, severity: warning}
            exp_annotations:
              summary: A repair review in queue bad has waited 1h 20m 0s.
              runbook: docs/operations.md#sentiqbacklogold

  - name: workers die, or restart
    interval: 1m
    input_series:
      - {series: 'sentiq_queue_workers{queue="bad"}', values: 2x4 0x10}
      - {series: 'sentiq_queue_workers{queue="restart"}', values: 1x6 0 0 1x5}
    alert_rule_test:
      - {alertname: SentiqNoWorkers, eval_time: 7m, exp_alerts: []}
      - alertname: SentiqNoWorkers
        eval_time: 8m
        exp_alerts:
          - exp_labels: {queue: bad, severity: critical}
            exp_annotations: {summary: No worker is running for queue bad., runbook: docs/operations.md#sentiqnoworkers}

  - name: jobs fail in two lanes, are reported twice, and are retried
    interval: 1m
    input_series:
      - {series: 'sentiq_queue_failed_jobs{queue="bad", lane="live", instance="a"}', values: 0 0 2x4 0x5}
      - {series: 'sentiq_queue_failed_jobs{queue="bad", lane="live", instance="b"}', values: 0 0 2x4 0x5}
      - {series: 'sentiq_queue_failed_jobs{queue="bad", lane="bulk", instance="a"}', values: 0 0 1x4 0x5}
      - {series: 'sentiq_queue_failed_jobs{queue="good", lane="live"}', values: 0x12}
    alert_rule_test:
      - alertname: SentiqFailedJobs
        eval_time: 4m
        exp_alerts:
          - exp_labels: {queue: bad, severity: warning}
            exp_annotations: {summary: "Queue bad has 3 failed job(s).", runbook: docs/operations.md#sentiqfailedjobs}
      - {alertname: SentiqFailedJobs, eval_time: 8m, exp_alerts: []}

  - name: one worker of four is on its fallback; elsewhere one batch was, or nothing comes
    interval: 1m
    input_series:
      - {series: 'sentiq_labels_total{queue="bad", stage="main"}', values: 0+300x20}
      - {series: 'sentiq_labels_total{queue="bad", stage="fallback"}', values: 0+100x20}
      - {series: 'sentiq_labels_total{queue="once", stage="main"}', values: 0+300x20}
      - {series: 'sentiq_labels_total{queue="once", stage="fallback"}', values: 0x8 500x11}
      - {series: 'sentiq_labels_total{queue="idle", stage="fallback"}', values: 7x20}
    alert_rule_test:
      - {alertname: SentiqDegraded, eval_time: 9m, exp_alerts: []}
      - alertname: SentiqDegraded
        eval_time: 12m
        exp_alerts:
          - exp_labels: {queue: bad, severity: warning}
            exp_annotations:
              summary: The fallback model writes 25% of the labels in queue bad.
              runbook: docs/operations.md#sentiqdegraded

  - name: the database is lost; other workers load their model, or wait for Redis
    interval: 1m
    input_series:
      - {series: 'sentiq_database_up{queue="bad", instance="a"}', values: 1x4 0x10}
      - {series: 'sentiq_redis_up{queue="bad", instance="a"}', values: 1x15}
      - {series: 'sentiq_database_up{queue="bad", instance="loading"}', values: 0x15}
      - {series: 'sentiq_database_up{queue="waiting", instance="b"}', values: 0x15}
      - {series: 'sentiq_redis_up{queue="waiting", instance="b"}', values: 0x15}
    alert_rule_test:
      - {alertname: SentiqDatabaseDown, eval_time: 6m, exp_alerts: []}
      - alertname: SentiqDatabaseDown
        eval_time: 8m
        exp_alerts:
          - exp_labels: {queue: bad, severity: critical}
            exp_annotations:
              summary: "In queue bad, 1 worker(s) cannot write to the database."
              runbook: docs/operations.md#sentiqdatabasedown

  - name: Redis fills; a backfill holds another at its share, and a third has no limit
    interval: 1m
    input_series:
      - {series: 'sentiq_redis_memory_used_bytes{queue="bad"}', values: 100x4 750x10}
      - {series: 'sentiq_redis_memory_limit_bytes{queue="bad"}', values: 1000x15}
      - {series: 'sentiq_redis_memory_used_bytes{queue="backfill"}', values: 620x15}
      - {series: 'sentiq_redis_memory_limit_bytes{queue="backfill"}', values: 1000x15}
      - {series: 'sentiq_redis_memory_used_bytes{queue="unlimited"}', values: 900x15}
      - {series: 'sentiq_redis_memory_limit_bytes{queue="unlimited"}', values: 0x15}
    alert_rule_test:
      - {alertname: SentiqRedisMemory, eval_time: 9m, exp_alerts: []}
      - alertname: SentiqRedisMemory
        eval_time: 11m
        exp_alerts:
          - exp_labels: {queue: bad, severity: warning}
            exp_annotations:
              summary: The Redis server of queue bad is at 75% of its maxmemory.
              runbook: docs/operations.md#sentiqredismemory

  - name: Redis is lost, or restarts
    interval: 1m
    input_series:
      - {series: 'sentiq_redis_up{queue="bad", instance="a"}', values: 1x4 0x10}
      - {series: 'sentiq_redis_up{queue="bad", instance="b"}', values: 1x4 0x10}
      - {series: 'sentiq_redis_up{queue="restart"}', values: 1x7 0 1x5}
    alert_rule_test:
      - {alertname: SentiqRedisDown, eval_time: 6m, exp_alerts: []}
      - alertname: SentiqRedisDown
        eval_time: 8m
        exp_alerts:
          - exp_labels: {queue: bad, severity: critical}
            exp_annotations:
              summary: "In queue bad, 2 process(es) cannot reach Redis."
              runbook: docs/operations.md#sentiqredisdown

  - name: one queue's last process goes, and another's is replaced
    interval: 1m
    input_series:
      - {series: 'sentiq_redis_up{queue="bad"}', values: 1x4 stale}
      - {series: 'sentiq_redis_up{queue="moved", instance="old"}', values: 1x4 stale}
      - {series: 'sentiq_redis_up{queue="moved", instance="new"}', values: _x6 1x10}
    alert_rule_test:
      - {alertname: SentiqMetricsMissing, eval_time: 7m, exp_alerts: []}
      - alertname: SentiqMetricsMissing
        eval_time: 10m
        exp_alerts:
          - exp_labels: {queue: bad, severity: critical}
            exp_annotations: {summary: Prometheus receives no metrics for bad., runbook: docs/operations.md#sentiqmetricsmissing}

  - name: nothing was ever scraped
    interval: 1m
    alert_rule_test:
      - alertname: SentiqMetricsMissing
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: Prometheus receives no metrics for any queue., runbook: docs/operations.md#sentiqmetricsmissing}

  - name: the language changes after half an hour; elsewhere a model is always unsure, or odd reviews trickle in
    interval: 1m
    input_series:
      - {series: 'sentiq_confidence_count{queue="bad"}', values: 0+100x70}
      - {series: 'sentiq_undecided_reviews_total{queue="bad"}', values: 0+25x30 845+95x39}
      - {series: 'sentiq_words_total{queue="bad", kind="known"}', values: 0+980x30 29600+200x39}
      - {series: 'sentiq_words_total{queue="bad", kind="unknown"}', values: 0+20x30 1400+800x39}
      - {series: 'sentiq_baseline_unknown_ratio{queue="bad"}', values: 0.02x70}
      - {series: 'sentiq_baseline_undecided_ratio{queue="bad"}', values: 0.25x70}
      - {series: 'sentiq_confidence_count{queue="unsure"}', values: 0+100x70}
      - {series: 'sentiq_undecided_reviews_total{queue="unsure"}', values: 0+93x70}
      - {series: 'sentiq_words_total{queue="unsure", kind="known"}', values: 0+700x70}
      - {series: 'sentiq_words_total{queue="unsure", kind="unknown"}', values: 0+300x70}
      - {series: 'sentiq_baseline_unknown_ratio{queue="unsure"}', values: 0.25x70}
      - {series: 'sentiq_baseline_undecided_ratio{queue="unsure"}', values: 0.8x70}
      - {series: 'sentiq_confidence_count{queue="trickle"}', values: 0+5x70}
      - {series: 'sentiq_undecided_reviews_total{queue="trickle"}', values: 0+5x70}
      - {series: 'sentiq_words_total{queue="trickle", kind="unknown"}', values: 0+50x70}
      - {series: 'sentiq_baseline_unknown_ratio{queue="trickle"}', values: 0.02x70}
      - {series: 'sentiq_baseline_undecided_ratio{queue="trickle"}', values: 0.25x70}
    alert_rule_test:
      - {alertname: SentiqDrift, eval_time: 30m, exp_alerts: []}
      - alertname: SentiqDrift
        eval_time: 60m
        exp_alerts:
          - exp_labels: {queue: bad, severity: warning, signal: unknown_words}
            exp_annotations:
              summary: In queue bad, the share of unknown words exceeds its baseline by 78% of all words.
              runbook: docs/operations.md#sentiqdrift
          - exp_labels: {queue: bad, severity: warning, signal: undecided}
            exp_annotations:
              summary: In queue bad, the share of decided reviews has fallen by 93.33% from its baseline.
              runbook: docs/operations.md#sentiqdrift

  - name: labels are no better than chance; elsewhere they agree, or few reviews have stars
    interval: 1m
    input_series:
      - {series: 'sentiq_rated_reviews_total{queue="bad", label_agrees="true"}', values: 0+50x40}
      - {series: 'sentiq_rated_reviews_total{queue="bad", label_agrees="false"}', values: 0+50x40}
      - {series: 'sentiq_rated_reviews_total{queue="good", label_agrees="true"}', values: 0+85x40}
      - {series: 'sentiq_rated_reviews_total{queue="good", label_agrees="false"}', values: 0+15x40}
      - {series: 'sentiq_rated_reviews_total{queue="few", label_agrees="true"}', values: 0+1x40}
      - {series: 'sentiq_rated_reviews_total{queue="few", label_agrees="false"}', values: 0+2x40}
    alert_rule_test:
      - {alertname: SentiqRatingsDisagree, eval_time: 10m, exp_alerts: []}
      - alertname: SentiqRatingsDisagree
        eval_time: 30m
        exp_alerts:
          - exp_labels: {queue: bad, severity: warning}
            exp_annotations:
              summary: Only 50% of the labels in queue bad agree with their star rating.
              runbook: docs/operations.md#sentiqratingsdisagree

  - name: a sync fails for good; another fails for a moment
    interval: 1m
    input_series:
      - {series: 'sentiq_sync_failing{queue="bad", dataset="shop", job="sentiq-monitor"}', values: 0x4 1x15}
      - {series: 'sentiq_sync_failing{queue="bad", dataset="shop", job="sentiq-sync"}', values: 0x4 1x15}
      - {series: 'sentiq_sync_failing{queue="bad", dataset="reloaded"}', values: 0x8 1 1 1 0x8}
    alert_rule_test:
      - {alertname: SentiqSyncFailing, eval_time: 9m, exp_alerts: []}
      - alertname: SentiqSyncFailing
        eval_time: 11m
        exp_alerts:
          - exp_labels: {queue: bad, dataset: shop, severity: critical}
            exp_annotations:
              summary: The sync of dataset shop in queue bad is failing.
              runbook: docs/operations.md#sentiqsyncfailing

  - name: a sync stops, or its metrics vanish; others restart, or are retired
    interval: 1m
    input_series:
      - {series: 'sentiq_sync_running{queue="bad", dataset="shop", job="sentiq-monitor"}', values: 1x4 0x2000}
      - {series: 'sentiq_sync_running{queue="bad", dataset="shop", job="sentiq-sync"}', values: 1x4 stale}
      - {series: 'sentiq_sync_running{queue="bad", dataset="vanished"}', values: 1x4 stale}
      - {series: 'sentiq_sync_running{queue="restart", dataset="shop"}', values: 1x7 0 0 1x2000}
      - {series: 'sentiq_sync_running{queue="retired", dataset="shop"}', values: 1x4 0 stale}
      - {series: 'sentiq_sync_retired{queue="retired", dataset="shop"}', values: 0x5 1x2000}
    alert_rule_test:
      - {alertname: SentiqSyncStopped, eval_time: 7m, exp_alerts: []}
      - alertname: SentiqSyncStopped
        eval_time: 9m
        exp_alerts:
          - &stopped
            exp_labels: {queue: bad, dataset: shop, severity: critical}
            exp_annotations:
              summary: The sync of dataset shop in queue bad is not running.
              runbook: docs/operations.md#sentiqsyncstopped
          - exp_labels: {queue: bad, dataset: vanished, severity: critical}
            exp_annotations:
              summary: The sync of dataset vanished in queue bad is not running.
              runbook: docs/operations.md#sentiqsyncstopped
      - {alertname: SentiqSyncStopped, eval_time: 25h, exp_alerts: [*stopped]}

  - name: the HTTP service is not ready, or is gone; elsewhere one of two replicas is
    interval: 1m
    input_series:
      - {series: 'sentiq_http_ready{queue="bad", instance="a"}', values: 1x4 0x10}
      - {series: 'sentiq_http_ready{queue="bad", instance="b"}', values: 1x4 stale}
      - {series: 'sentiq_http_ready{queue="good", instance="a"}', values: 1x4 stale}
      - {series: 'sentiq_http_ready{queue="good", instance="b"}', values: 1x15}
      - {series: 'sentiq_worker_ready{queue="good", instance="b"}', values: 1x15}
    alert_rule_test:
      - {alertname: SentiqMetricsMissing, eval_time: 9m, exp_alerts: []} # it scores by itself, and has no Redis
      - {alertname: SentiqHttpDown, eval_time: 6m, exp_alerts: []}
      - alertname: SentiqHttpDown
        eval_time: 9m
        exp_alerts:
          - exp_labels: {queue: bad, severity: critical}
            exp_annotations:
              summary: No HTTP service is ready for queue bad.
              runbook: docs/operations.md#sentiqhttpdown

  - name: requests fail; elsewhere callers make mistakes, or a restart costs a few
    interval: 1m
    input_series:
      - {series: 'sentiq_http_requests_total{queue="bad", route="reviews", status="200"}', values: 0+80x30}
      - {series: 'sentiq_http_requests_total{queue="bad", route="reviews", status="429"}', values: 0+10x30}
      - {series: 'sentiq_http_requests_total{queue="bad", route="score", status="503"}', values: 0+10x30}
      - {series: 'sentiq_http_requests_total{queue="bad", route="other", status="200"}', values: 0+900x30}
      - {series: 'sentiq_http_requests_total{queue="mistakes", route="score", status="400"}', values: 0+50x30}
      - {series: 'sentiq_http_requests_total{queue="restart", route="score", status="200"}', values: 0+10x30}
      - {series: 'sentiq_http_requests_total{queue="restart", route="score", status="503"}', values: 0x8 50x21}
    alert_rule_test:
      - {alertname: SentiqHttpErrors, eval_time: 5m, exp_alerts: []}
      - alertname: SentiqHttpErrors
        eval_time: 12m
        exp_alerts:
          - exp_labels: {queue: bad, severity: critical}
            exp_annotations:
              summary: The HTTP service of queue bad cannot answer 20% of its requests.
              runbook: docs/operations.md#sentiqhttperrors
