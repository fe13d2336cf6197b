# Queue metrics use `max by (queue)`, because two processes briefly export them when one takes over from another.
groups:
  - name: sentiq-service
    rules:
      - alert: SentiqBacklogOld
        expr: max by (queue, lane) (sentiq_queue_oldest_age_seconds{lane="live"}) > 300
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A live review in queue {{ $labels.queue }} has waited {{ $value | humanizeDuration }}.
          runbook: docs/operations.md#sentiqbacklogold

      - alert: SentiqBacklogOld
        expr: max by (queue, lane) (sentiq_queue_oldest_age_seconds{lane!="live"}) > 3600
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A {{ $labels.lane }} review in queue {{ $labels.queue }} has waited {{ $value | humanizeDuration }}.
          runbook: docs/operations.md#sentiqbacklogold

      - alert: SentiqNoWorkers
        expr: max by (queue) (sentiq_queue_workers) == 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No worker is running for queue {{ $labels.queue }}.
          runbook: docs/operations.md#sentiqnoworkers

      - alert: SentiqFailedJobs
        expr: sum by (queue) (max by (queue, lane) (sentiq_queue_failed_jobs)) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: Queue {{ $labels.queue }} has {{ $value }} failed job(s).
          runbook: docs/operations.md#sentiqfailedjobs

      - alert: SentiqDegraded
        expr: |
          sum by (queue) (rate(sentiq_labels_total{stage="fallback"}[5m]))
            / sum by (queue) (rate(sentiq_labels_total[5m])) > 0.01
        for: 10m # longer than the window, so that one failed batch does not fire the alert
        labels: {severity: warning}
        annotations:
          summary: The fallback model writes {{ $value | humanizePercentage }} of the labels in queue {{ $labels.queue }}.
          runbook: docs/operations.md#sentiqdegraded

      - alert: SentiqDatabaseDown
        # A worker that is still loading its model, or waiting for Redis, has not tried the database yet.
        expr: count by (queue) (sentiq_database_up == 0 and on (job, instance) sentiq_redis_up == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: In queue {{ $labels.queue }}, {{ $value }} worker(s) cannot write to the database.
          runbook: docs/operations.md#sentiqdatabasedown

      - alert: SentiqRedisMemory
        # A backfill fills Redis to 60% by design. Live reviews start to wait at 75%.
        expr: |
          max by (queue) (sentiq_redis_memory_used_bytes / (sentiq_redis_memory_limit_bytes > 0)) > 0.7
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The Redis server of queue {{ $labels.queue }} is at {{ $value | humanizePercentage }} of its maxmemory.
          runbook: docs/operations.md#sentiqredismemory

      # Without Redis or an exporter there are no queue metrics, so the alerts above cannot fire.
      - alert: SentiqRedisDown
        expr: count by (queue) (sentiq_redis_up == 0)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: In queue {{ $labels.queue }}, {{ $value }} process(es) cannot reach Redis.
          runbook: docs/operations.md#sentiqredisdown

      - alert: SentiqMetricsMissing
        # An HTTP service that scores by itself has a worker's metrics, but no Redis.
        expr: |
          group by (queue) (last_over_time(sentiq_redis_up[1d])) unless group by (queue) (sentiq_redis_up)
            or on () (absent(sentiq_redis_up) and absent(sentiq_worker_ready))
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: Prometheus receives no metrics for {{ or $labels.queue "any queue" }}.
          runbook: docs/operations.md#sentiqmetricsmissing

  - name: sentiq-http
    rules:
      - alert: SentiqHttpDown
        expr: group by (queue) (last_over_time(sentiq_http_ready[1d])) unless on (queue) sentiq_http_ready == 1
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No HTTP service is ready for queue {{ $labels.queue }}.
          runbook: docs/operations.md#sentiqhttpdown

      - alert: SentiqHttpErrors
        # The route "other" holds health checks and scrapes. A status below 500 is the caller's mistake, except 429.
        expr: |
          sum by (queue) (rate(sentiq_http_requests_total{route!="other", status=~"429|5.."}[5m]))
            / sum by (queue) (rate(sentiq_http_requests_total{route!="other"}[5m])) > 0.05
        for: 6m # longer than the window, so that one restart does not fire the alert
        labels: {severity: critical}
        annotations:
          summary: The HTTP service of queue {{ $labels.queue }} cannot answer {{ $value | humanizePercentage }} of its requests.
          runbook: docs/operations.md#sentiqhttperrors

  # A sync exports its own state, and the monitor exports the copy in Redis. Either one is enough.
  - name: sentiq-sync
    rules:
      - alert: SentiqSyncFailing
        expr: max by (queue, dataset) (sentiq_sync_failing) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The sync of dataset {{ $labels.dataset }} in queue {{ $labels.queue }} is failing.
          runbook: docs/operations.md#sentiqsyncfailing

      - alert: SentiqSyncStopped
        # Looking back a day also finds a sync whose metrics are gone, as when Redis has lost its data.
        expr: |
          group by (queue, dataset) (last_over_time(sentiq_sync_running[1d]))
            unless on (queue, dataset) sentiq_sync_running == 1
            unless on (queue, dataset) sentiq_sync_retired == 1
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: The sync of dataset {{ $labels.dataset }} in queue {{ $labels.queue }} is not running.
          runbook: docs/operations.md#sentiqsyncstopped

  # Each of these needs 200 reviews in its time window, because a few reviews can be unusual by chance.
  - name: sentiq-quality
    rules:
      - alert: SentiqDrift
        expr: |
          sum by (queue) (rate(sentiq_words_total{kind="unknown"}[15m])) / sum by (queue) (rate(sentiq_words_total[15m]))
            - avg by (queue) (sentiq_baseline_unknown_ratio) > 0.15
          and sum by (queue) (increase(sentiq_confidence_count[15m])) >= 200
        for: 15m
        labels: {severity: warning, signal: unknown_words}
        annotations:
          summary: In queue {{ $labels.queue }}, the share of unknown words exceeds its baseline by {{ $value | humanizePercentage }} of all words.
          runbook: docs/operations.md#sentiqdrift

      - alert: SentiqDrift
        # Short English reviews alone can halve the decided share, so the alert needs a drop of 90%.
        expr: |
          1 - (1 - sum by (queue) (rate(sentiq_undecided_reviews_total[15m])) / sum by (queue) (rate(sentiq_confidence_count[15m])))
            / (1 - avg by (queue) (sentiq_baseline_undecided_ratio)) > 0.9
          and sum by (queue) (increase(sentiq_confidence_count[15m])) >= 200
        for: 15m
        labels: {severity: warning, signal: undecided}
        annotations:
          summary: In queue {{ $labels.queue }}, the share of decided reviews has fallen by {{ $value | humanizePercentage }} from its baseline.
          runbook: docs/operations.md#sentiqdrift

      - alert: SentiqRatingsDisagree
        expr: |
          sum by (queue) (rate(sentiq_rated_reviews_total{label_agrees="true"}[1h]))
            / sum by (queue) (rate(sentiq_rated_reviews_total[1h])) < 0.7
          and sum by (queue) (increase(sentiq_rated_reviews_total[1h])) >= 200
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Only {{ $value | humanizePercentage }} of the labels in queue {{ $labels.queue }} agree with their star rating.
          runbook: docs/operations.md#sentiqratingsdisagree
