# Stored status cannot tell one failed call from many, so none of these pages.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: loghealth-kube-state-metrics
  namespace: loghealth-system
spec:
  groups:
    - name: loghealth-stored-status
      rules:
        - alert: LogHealthConditionFalse
          expr: |
            max without (instance, pod) (kube_loghealthreport_status_condition{type!~"Healthy|Stalled", status="False"}) == 1
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: A report's condition has been False for 15 minutes.
            description: "{{ $labels.report }}: {{ $labels.type }} is False ({{ $labels.reason }}). Its message names the culprit."
            runbook_url: "docs/runbook.md#{{ $labels.reason | toLower }}"

        - alert: LogHealthConditionUnknown
          expr: |
            max without (instance, pod, type) (kube_loghealthreport_status_condition{status="Unknown", reason!="PossiblyImitated"}) == 1
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: loghealth cannot tell whether an API server is healthy.
            description: "{{ $labels.report }}: a condition has been Unknown for 10 minutes ({{ $labels.reason }})."
            runbook_url: "docs/runbook.md#{{ $labels.reason | toLower }}"

        - alert: LogHealthReportStale
          # The operator renews the time every two minutes.
          expr: |
            time() - max without (instance, pod) (kube_loghealthreport_status_last_evaluated_timestamp_seconds) > 300
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: A stored report is out of date.
            description: "{{ $labels.report }} has not been updated for 10 minutes, or ever. Do not trust its conditions."
            runbook_url: docs/alerts.md#loghealthreportstale
