apiVersion: loghealth.dev/v1alpha1
kind: LogHealthReport
metadata:
  name: released
spec:
  probe: Disabled
  retention: 24h0m0s
  slowThreshold: 500ms
  startupDeadline: 2m0s
  target:
    container: kube-apiserver
    minInstances: 1
    namespace: released
    selector:
      matchLabels:
        component: kube-apiserver
  window: 5m0s
status:
  checkpoint: v1.hZLBbtswEET/Zc+0Q0qyKBLoIcmpt6LuKYEPjLRWiUikwF25MAz9e0EbLRzERo4kB7szb3gCTq59xwT2BOxSjwwWEg7oCLuH9/kNV27yhOmA6aGN4xQDBv728QEEEDIP2D0yWChkoVdSrWTxSym7qexGrytdqY1pav0CiwDCdMBEYF9P4DuwJwhuRJpci1frQUBwY7756GPVTgoEtDGw8wHTJ0FeMeIY0zHHaudE8RLQj3jXX2G0VE3xAgLaOAcGqwTQPIItm42UUlVaLwL+OPqJrgPLacYrE1t2ibG7Gb+6DA17n0bsno73RZSnzBNYeI7jNCBjzjLEPtv39Pjj+/aM7t/6NAewJ3jD3oWb5Ku1KZRqTJktDI6R+KYuN3RFIE4YfOjBlgJGPyBxDEhgXy9Nnf2Fve/ndK7J7Tl7AkmwiP+SLaZDHnLv/dm1v5G2x9Bid1f0FCMTJzdNn0Q7AQdM5GMACwe1Lqt1eQ36Ail/t0yVzoVyOvrQb31o8Stey7ITsPeh86GnTFmpWuq6LI3MJ2KcMhGlTdMY2Ri9WwSoSheFVqau7mtMY+rKSH1zSi3UblmWvw
  conditions:
  - lastTransitionTime: "2027-01-02T11:54:57Z"
    message: 'policy.example.com is failing closed: connection refused'
    observedGeneration: 1
    reason: WebhookFailedClosed
    status: "False"
    type: Healthy
  - lastTransitionTime: "2027-01-02T11:54:57Z"
    message: 'policy.example.com is failing closed: connection refused'
    observedGeneration: 1
    reason: WebhookFailedClosed
    status: "False"
    type: WebhooksHealthy
  - lastTransitionTime: "2027-01-02T11:54:55Z"
    message: etcd answers in time and without errors
    observedGeneration: 1
    reason: NoProblems
    status: "True"
    type: EtcdHealthy
  - lastTransitionTime: "2027-01-02T11:54:55Z"
    message: every API server has started
    observedGeneration: 1
    reason: Started
    status: "True"
    type: StartupComplete
  - lastTransitionTime: "2027-01-02T11:54:55Z"
    message: no API server has crashed or is missing
    observedGeneration: 1
    reason: NoProblems
    status: "True"
    type: ServersStable
  - lastTransitionTime: "2027-01-02T11:54:55Z"
    message: no APIService is logged as unavailable
    observedGeneration: 1
    reason: NoProblems
    status: "True"
    type: APIServicesHealthy
  - lastTransitionTime: "2027-01-02T11:54:55Z"
    message: authentication and its webhooks work
    observedGeneration: 1
    reason: NoProblems
    status: "True"
    type: AuthHealthy
  - lastTransitionTime: "2027-01-02T11:54:55Z"
    message: requests neither time out nor panic
    observedGeneration: 1
    reason: NoProblems
    status: "True"
    type: RequestsHealthy
  - lastTransitionTime: "2027-01-02T11:54:55Z"
    message: encryption at rest has not failed
    observedGeneration: 1
    reason: NoProblems
    status: "True"
    type: EncryptionHealthy
  - lastTransitionTime: "2027-01-02T11:54:55Z"
    message: the spec is accepted and being acted on
    observedGeneration: 1
    reason: SpecAccepted
    status: "True"
    type: Ready
  - lastTransitionTime: "2027-01-02T11:54:55Z"
    message: the spec is accepted and being acted on
    observedGeneration: 1
    reason: SpecAccepted
    status: "False"
    type: Stalled
  findings:
  - active: true
    cause: ConnectionRefused
    count: 3
    evidence: 'Failed calling webhook, failing closed: https://policy.default.svc:443:
      dial tcp 192.0.2.20:443: connection refused'
    firstSeen: "2027-01-02T11:54:57Z"
    hint: 'Nothing accepts the connection. Check that its pods are running and ready.
      Run: kubectl -n default get endpointslices -l kubernetes.io/service-name=policy'
    instances:
    - kube-apiserver-cp1
    lastSeen: "2027-01-02T11:54:57Z"
    source: Log
    subject: policy.example.com
    type: WebhookFailedClosed
  - active: false
    cause: ConnectionRefused
    count: 2
    evidence: 'Failed calling webhook, failing open: https://policy.default.svc:443:
      dial tcp 192.0.2.20:443: connection refused'
    firstSeen: "2027-01-02T11:54:56Z"
    hint: 'Nothing accepts the connection. Check that its pods are running and ready.
      Run: kubectl -n default get endpointslices -l kubernetes.io/service-name=policy'
    instances:
    - kube-apiserver-cp1
    lastSeen: "2027-01-02T11:54:57Z"
    source: Log
    subject: open.example.com
    type: WebhookFailedOpen
  - active: false
    cause: ConnectionRefused
    count: 1
    evidence: 'Failed calling webhook, failing open: https://policy.default.svc:443:
      dial tcp 192.0.2.20:443: connection refused'
    firstSeen: "2027-01-02T11:54:57Z"
    hint: 'Nothing accepts the connection. Check that its pods are running and ready.
      Run: kubectl -n default get endpointslices -l kubernetes.io/service-name=policy'
    instances:
    - kube-apiserver-cp1
    lastSeen: "2027-01-02T11:54:57Z"
    source: Log
    subject: last.example.com
    type: WebhookFailedOpen
  instances:
  - name: kube-apiserver-cp1
    node: cp1
    startup:
      duration: 0s
      milestones:
      - after: 0s
        name: Configured
      - after: 0s
        name: Serving
      - after: 0s
        name: CachesSynced
      - after: 0s
        name: Bootstrapped
      startTime: "2027-01-02T11:54:54Z"
      state: Complete
    stream: Streaming
    version: v1.34.3
  lastEvaluatedTime: "2027-01-02T11:54:57Z"
  observedGeneration: 1
  servers: 1/1
  summary: 'policy.example.com is failing closed: connection refused'
  unrecognized:
  - count: 1
    lastSeen: "2027-01-02T11:54:57Z"
    location: novel.go:12
    message: Something new went wrong
