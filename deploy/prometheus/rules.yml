# docs/operations.md says what to do when each of these fires.
groups:
  - name: streamids
    rules:
      - alert: StreamidsNoWorker
        expr: absent(streamids_ready == 1)
        for: 5m
        labels: {severity: critical}
        annotations: {summary: No worker is connected to Kafka.}

      - alert: StreamidsWorkerStuck
        expr: streamids_stalled_seconds > 120
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} has stopped making progress."}

      - alert: StreamidsFallingBehind
        expr: sum by (topic) (streamids_lag) > 100000 and deriv(sum by (topic) (streamids_lag)[15m:1m]) >= 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Lag on {{ $labels.topic }} is high and not falling."}

      - alert: StreamidsProfilesBehind
        expr: sum(streamids_profile_lag) > 1000 and deriv(sum(streamids_profile_lag)[15m:1m]) >= 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Host profiles are behind and not catching up, so findings are late."}

      - alert: StreamidsSensorSilent
        expr: >-
          sum by (topic) (increase(streamids_partition_messages_total[15m])) == 0
          and sum by (topic) (streamids_lag) == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Nothing has arrived on {{ $labels.topic }} for 20 minutes."}

      - alert: StreamidsAllSkipped
        expr: >-
          sum by (topic) (increase(streamids_partition_messages_total{outcome="skipped"}[15m])) > 0
          and sum by (topic) (increase(streamids_partition_messages_total{outcome="verdicts"}[15m])) == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.topic }} has messages, but no flows among them."}

      - alert: StreamidsRejects
        expr: >-
          sum by (topic) (rate(streamids_partition_messages_total{outcome="rejected"}[10m]))
          / sum by (topic) (rate(streamids_partition_messages_total[10m])) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Over 1% of the messages on {{ $labels.topic }} are rejected."}

      # The counter is often raised before the first scrape, where increase() would see no rise.
      - alert: StreamidsInputLost
        expr: >-
          increase(streamids_lost_offsets_total[1h]) > 0
          or (streamids_lost_offsets_total > 0 unless streamids_lost_offsets_total offset 1h)
        labels: {severity: critical}
        annotations: {summary: Retention deleted input before it was read.}

      - alert: StreamidsAlertRateHigh
        expr: >-
          sum(rate(streamids_anomalies_total[30m])) / sum(rate(streamids_verdicts_total[30m])) > 0.2
        for: 30m
        labels: {severity: warning}
        annotations: {summary: Over a fifth of all flows are anomalous.}

      - alert: StreamidsNotDetecting
        expr: max by (topic) (streamids_warm_up_ratio) < 1 or max by (topic) (streamids_needs_labels) == 1
        for: 6h
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.topic }} is still warming up, or waits for labels."}

      - alert: StreamidsDrift
        expr: max by (topic) (avg_over_time(streamids_drift[1h])) > 0.5
        for: 1h
        labels: {severity: info}
        annotations: {summary: "Traffic on {{ $labels.topic }} keeps drifting."}
