groups:
  - name: feedline
    rules:
      - alert: FeedlineNodeDown
        expr: up{job="feedline"} == 0
        for: 2m
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.instance }} cannot be scraped." }

      # A probe goes round every five seconds, so this holds on a quiet site too.
      - alert: FeedlineNotDelivering
        expr: rate(feedline_delivery_seconds_count[1m]) == 0
        for: 1m
        labels: { severity: critical }
        annotations: { summary: "No event has reached {{ $labels.instance }}. Check the database." }

      - alert: FeedlineDeliverySlow
        expr: histogram_quantile(0.99, sum by (instance, le) (rate(feedline_delivery_seconds_bucket[2m]))) > 1
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "Events take over a second to reach the sockets of {{ $labels.instance }}." }

      - alert: FeedlineWithoutRedis
        expr: rate(feedline_delivery_rounds_total{path="log"}[1m]) > 0 and on (instance) feedline_lanes_held
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.instance }} delivers from the database. Check Redis." }

      - alert: FeedlineRelayBehind
        expr: max by (kind) (feedline_relay_lag_events) > 1000
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "The {{ $labels.kind }} lanes are behind. Add nodes, or lower the threshold." }

      - alert: FeedlineScoresBehind
        expr: max(feedline_score_lag_seconds) > 10
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "Votes take over ten seconds to be counted." }

      - alert: FeedlineRefusingSockets
        expr: rate(feedline_refusals_total{cause!="draining"}[1m]) > 0
        for: 2m
        labels: { severity: critical }
        annotations: { summary: "{{ $labels.instance }} refuses sockets: {{ $labels.cause }}." }

      - alert: FeedlineNearFileLimit
        expr: feedline_connections / feedline_open_file_limit > 0.8
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.instance }} uses over 80% of its open files." }

      - alert: FeedlineLeftDrained
        expr: feedline_draining == 1
        for: 30m
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.instance }} has been out of service for half an hour." }

      - alert: FeedlineServerErrors
        expr: >-
          sum(rate(feedline_http_request_seconds_count{status=~"5..", route!~"GET /(readyz|v1/stream|v1/events)"}[5m]))
          / sum(rate(feedline_http_request_seconds_count[5m])) > 0.01
        for: 5m
        labels: { severity: critical }
        annotations: { summary: "Over 1% of requests fail. The nodes' logs have the cause." }
