# promtool test rules deploy/prometheus/rules.test.yml
rule_files: [rules.yml]
evaluation_interval: 1m
tests:
- name: StreamidsNoWorker
  interval: 1m
  input_series:
  - {series: streamids_ready, values: 1x10 0x10}
  alert_rule_test:
  - alertname: StreamidsNoWorker
    eval_time: 10m
    exp_alerts: []
  - alertname: StreamidsNoWorker
    eval_time: 18m
    exp_alerts:
    - exp_labels: {severity: critical}
      exp_annotations: {summary: No worker is connected to Kafka.}
- name: StreamidsWorkerStuck
  interval: 1m
  input_series:
  - {series: 'streamids_stalled_seconds{instance="a"}', values: 0x5 60+60x10}
  alert_rule_test:
  - alertname: StreamidsWorkerStuck
    eval_time: 5m
    exp_alerts: []
  - alertname: StreamidsWorkerStuck
    eval_time: 12m
    exp_alerts:
    - exp_labels: {severity: critical, instance: a}
      exp_annotations: {summary: a has stopped making progress.}
- name: StreamidsFallingBehind
  interval: 1m
  input_series:
  - {series: 'streamids_lag{topic="bad"}', values: 0+20000x40}
  - {series: 'streamids_lag{topic="recovering"}', values: 9000000-100000x40}
  alert_rule_test:
  - alertname: StreamidsFallingBehind
    eval_time: 10m
    exp_alerts: []
  - alertname: StreamidsFallingBehind
    eval_time: 30m
    exp_alerts:
    - exp_labels: {severity: warning, topic: bad}
      exp_annotations: {summary: Lag on bad is high and not falling.}
- name: StreamidsProfilesBehind
  interval: 1m
  input_series:
  - {series: 'streamids_profile_lag{partition="0"}', values: 0+500x40}
  alert_rule_test:
  - alertname: StreamidsProfilesBehind
    eval_time: 10m
    exp_alerts: []
  - alertname: StreamidsProfilesBehind
    eval_time: 30m
    exp_alerts:
    - exp_labels: {severity: warning}
      exp_annotations: {summary: "Host profiles are behind and not catching up, so findings are late."}
- name: StreamidsSensorSilent
  interval: 1m
  input_series:
  - {series: 'streamids_partition_messages_total{topic="bad",partition="0",outcome="verdicts"}', values: 0+100x10 1000x30}
  - {series: 'streamids_partition_messages_total{topic="good",partition="0",outcome="verdicts"}', values: 0+100x40}
  - {series: 'streamids_lag{topic="bad"}', values: '0x40'}
  - {series: 'streamids_lag{topic="good"}', values: '0x40'}
  alert_rule_test:
  - alertname: StreamidsSensorSilent
    eval_time: 20m
    exp_alerts: []
  - alertname: StreamidsSensorSilent
    eval_time: 35m
    exp_alerts:
    - exp_labels: {severity: warning, topic: bad}
      exp_annotations: {summary: Nothing has arrived on bad for 20 minutes.}
- name: StreamidsAllSkipped
  interval: 1m
  input_series:
  - {series: 'streamids_partition_messages_total{topic="bad",partition="0",outcome="verdicts"}', values: '0x30'}
  - {series: 'streamids_partition_messages_total{topic="bad",partition="0",outcome="skipped"}', values: 0+100x30}
  - {series: 'streamids_partition_messages_total{topic="good",partition="0",outcome="verdicts"}', values: 0+1x30}
  - {series: 'streamids_partition_messages_total{topic="good",partition="0",outcome="skipped"}', values: 0+100x30}
  alert_rule_test:
  - alertname: StreamidsAllSkipped
    eval_time: 3m
    exp_alerts: []
  - alertname: StreamidsAllSkipped
    eval_time: 20m
    exp_alerts:
    - exp_labels: {severity: warning, topic: bad}
      exp_annotations: {summary: 'bad has messages, but no flows among them.'}
- name: StreamidsRejects
  interval: 1m
  input_series:
  - {series: 'streamids_partition_messages_total{topic="bad",partition="0",outcome="verdicts"}', values: 0+100x30}
  - {series: 'streamids_partition_messages_total{topic="bad",partition="0",outcome="rejected"}', values: 0+10x30}
  - {series: 'streamids_partition_messages_total{topic="good",partition="0",outcome="verdicts"}', values: 0+1000x30}
  - {series: 'streamids_partition_messages_total{topic="good",partition="0",outcome="rejected"}', values: 0+1x30}
  alert_rule_test:
  - alertname: StreamidsRejects
    eval_time: 5m
    exp_alerts: []
  - alertname: StreamidsRejects
    eval_time: 20m
    exp_alerts:
    - exp_labels: {severity: warning, topic: bad}
      exp_annotations: {summary: Over 1% of the messages on bad are rejected.}
- name: StreamidsInputLost
  interval: 1m
  input_series:
  - {series: streamids_lost_offsets_total, values: 50x130}
  alert_rule_test:
  - alertname: StreamidsInputLost
    eval_time: 120m
    exp_alerts: []
  - alertname: StreamidsInputLost
    eval_time: 5m
    exp_alerts:
    - exp_labels: {severity: critical}
      exp_annotations: {summary: Retention deleted input before it was read.}
- name: StreamidsAlertRateHigh
  interval: 1m
  input_series:
  - {series: streamids_verdicts_total, values: 0+1000x120}
  - {series: streamids_anomalies_total, values: 0+5x50 250+900x70}
  alert_rule_test:
  - alertname: StreamidsAlertRateHigh
    eval_time: 50m
    exp_alerts: []
  - alertname: StreamidsAlertRateHigh
    eval_time: 110m
    exp_alerts:
    - exp_labels: {severity: warning}
      exp_annotations: {summary: Over a fifth of all flows are anomalous.}
- name: StreamidsNotDetecting
  interval: 1m
  input_series:
  - {series: 'streamids_warm_up_ratio{topic="bad"}', values: 0.3x400}
  - {series: 'streamids_warm_up_ratio{topic="good"}', values: 0.3x100 1x300}
  alert_rule_test:
  - alertname: StreamidsNotDetecting
    eval_time: 1h
    exp_alerts: []
  - alertname: StreamidsNotDetecting
    eval_time: 390m
    exp_alerts:
    - exp_labels: {severity: warning, topic: bad}
      exp_annotations: {summary: 'bad is still warming up, or waits for labels.'}
- name: StreamidsDrift
  interval: 1m
  input_series:
  - {series: 'streamids_drift{topic="bad"}', values: 0x60 1x120}
  - {series: 'streamids_drift{topic="good"}', values: 0x60 1x10 0x110}
  alert_rule_test:
  - alertname: StreamidsDrift
    eval_time: 80m
    exp_alerts: []
  - alertname: StreamidsDrift
    eval_time: 170m
    exp_alerts:
    - exp_labels: {severity: info, topic: bad}
      exp_annotations: {summary: Traffic on bad keeps drifting.}
