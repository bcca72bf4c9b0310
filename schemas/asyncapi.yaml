asyncapi: 3.0.0
info:
  title: streamids
  version: "1"
  description: >-
    The Kafka topics of a streamids deployment, from the worker's side. It writes in transactions,
    so consumers must set isolation.level=read_committed. A later release may add fields to a
    version 1 message, and will not remove or redefine any.
defaultContentType: application/json
servers:
  kafka:
    host: 127.0.0.1:9092
    protocol: kafka
channels:
  flows:
    address: "{prefix}.flows"
    description: 'One flow record per message, as a sensor wrote it. `--topic` reads other topics in its place.'
    x-ordering: 'Each partition is one stream, with its own model.'
    parameters:
      prefix: {$ref: "#/components/parameters/prefix"}
    messages:
      message:
        payload: {$ref: "./flows.v1.json"}
        bindings:
          kafka:
            key: {type: [string, "null"], description: 'Any, or none. Key by source address when there are several partitions.'}
  verdicts:
    address: "{prefix}.verdicts"
    description: 'One verdict per accepted flow.'
    x-ordering: 'The verdicts of one input partition are on one partition, in input order.'
    parameters:
      prefix: {$ref: "#/components/parameters/prefix"}
    messages:
      message:
        payload: {$ref: "./verdicts.v1.json"}
        bindings:
          kafka:
            key: {type: "null", description: 'None.'}
  alerts:
    address: "{prefix}.alerts"
    description: 'Related anomalous flows, grouped and explained. With `--alert-format` the payload is an ECS event or an OCSF Detection Finding that carries this one.'
    x-ordering: 'Updates to an alert are in order, and the last stands.'
    parameters:
      prefix: {$ref: "#/components/parameters/prefix"}
    messages:
      message:
        payload: {$ref: "./alerts.v1.json"}
        bindings:
          kafka:
            key: {type: string, description: "The alert's id."}
  metrics:
    address: "{prefix}.metrics"
    description: 'Rolling and cumulative prequential metrics.'
    x-ordering: 'In order for each input partition.'
    parameters:
      prefix: {$ref: "#/components/parameters/prefix"}
    messages:
      message:
        payload: {$ref: "./metrics.v1.json"}
        bindings:
          kafka:
            key: {type: string, description: 'The input topic and partition.'}
  labels:
    address: "{prefix}.labels"
    description: 'Feedback on a verdict or an alert.'
    x-ordering: 'Any. Of two labels for one id, the one with the later `time` stands.'
    parameters:
      prefix: {$ref: "#/components/parameters/prefix"}
    messages:
      message:
        payload: {$ref: "./labels.v1.json"}
        bindings:
          kafka:
            key: {type: string, description: 'The labelled id.'}
  label-requests:
    address: "{prefix}.label-requests"
    description: 'The flows that the detector most wants labelled.'
    x-ordering: 'None.'
    parameters:
      prefix: {$ref: "#/components/parameters/prefix"}
    messages:
      message:
        payload: {$ref: "./label-requests.v1.json"}
        bindings:
          kafka:
            key: {type: string, description: "The verdict's id."}
  rejects:
    address: "{prefix}.rejects"
    description: 'Unusable input, with its bytes, position and cause.'
    x-ordering: 'In order for each input partition.'
    parameters:
      prefix: {$ref: "#/components/parameters/prefix"}
    messages:
      message:
        payload: {$ref: "./rejects.v1.json"}
        bindings:
          kafka:
            key: {type: string, description: 'The input topic and partition.'}
  state:
    address: "{prefix}.state"
    description: 'Snapshots: a manifest, described here, and its binary parts. Compacted; for workers only.'
    x-ordering: 'A snapshot commits whole, with the offsets that it belongs to.'
    parameters:
      prefix: {$ref: "#/components/parameters/prefix"}
    messages:
      message:
        payload: {$ref: "./state.v1.json"}
        bindings:
          kafka:
            key: {type: string, description: 'Stage, topic, partition and serial number.'}
  triage:
    address: "{prefix}.triage"
    description: 'What analysts have done with each alert. Compacted.'
    x-ordering: 'The last message for a key stands.'
    parameters:
      prefix: {$ref: "#/components/parameters/prefix"}
    messages:
      message:
        payload: {$ref: "./triage.v1.json"}
        bindings:
          kafka:
            key: {type: string, description: "The alert's id."}
  internal.activity:
    address: "{prefix}.internal.activity"
    description: 'All flows and names, summarised per batch, on their way to the profile stage, whose partitions also write to each other here. For workers only.'
    x-ordering: 'By site and host.'
    parameters:
      prefix: {$ref: "#/components/parameters/prefix"}
    messages:
      message:
        payload: {$ref: "./internal.activity.v1.json"}
        bindings:
          kafka:
            key: {type: "null", description: 'None.'}
  internal.summaries:
    address: "{prefix}.internal.summaries"
    description: 'Findings, and anomalous flows aggregated per batch, on their way to the alert stage. For workers only.'
    x-ordering: 'One partition.'
    parameters:
      prefix: {$ref: "#/components/parameters/prefix"}
    messages:
      message:
        payload: {$ref: "./internal.summaries.v1.json"}
        bindings:
          kafka:
            key: {type: "null", description: 'None.'}
  internal.notified:
    address: "{prefix}.internal.notified"
    description: 'What `streamids notify` has told each destination. Compacted; for that command only.'
    x-ordering: 'The last message for a key stands.'
    parameters:
      prefix: {$ref: "#/components/parameters/prefix"}
    messages:
      message:
        payload: {$ref: "./internal.notified.v1.json"}
        bindings:
          kafka:
            key: {type: string, description: 'DESTINATION/ALERT_ID, or DESTINATION.'}
  internal.control:
    address: "{prefix}.internal.control"
    description: 'Labelled examples, allow rules and model changes, read by every worker. Compacted; for workers and commands only.'
    x-ordering: 'One partition, applied in order.'
    parameters:
      prefix: {$ref: "#/components/parameters/prefix"}
    messages:
      message:
        payload: {$ref: "./internal.control.v1.json"}
        bindings:
          kafka:
            key: {type: string, description: 'What the event is about.'}
operations:
  flows: {action: receive, channel: {$ref: "#/channels/flows"}}
  verdicts: {action: send, channel: {$ref: "#/channels/verdicts"}}
  alerts: {action: send, channel: {$ref: "#/channels/alerts"}}
  metrics: {action: send, channel: {$ref: "#/channels/metrics"}}
  labels: {action: receive, channel: {$ref: "#/channels/labels"}}
  label-requests: {action: send, channel: {$ref: "#/channels/label-requests"}}
  rejects: {action: send, channel: {$ref: "#/channels/rejects"}}
  state: {action: send, channel: {$ref: "#/channels/state"}}
  triage: {action: receive, channel: {$ref: "#/channels/triage"}}
  internal.activity: {action: send, channel: {$ref: "#/channels/internal.activity"}}
  internal.summaries: {action: send, channel: {$ref: "#/channels/internal.summaries"}}
  internal.notified: {action: send, channel: {$ref: "#/channels/internal.notified"}}
  internal.control: {action: receive, channel: {$ref: "#/channels/internal.control"}}
components:
  parameters:
    prefix:
      description: The deployment's --prefix.
      default: streamids
