# The proxy as a shared service that scales with its load. Applications keep their own keys and set
# OPENAI_BASE_URL=http://chat2responses:8080/v1. Replace the image with your own.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: chat2responses
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: chat2responses }
  strategy:
    rollingUpdate: { maxUnavailable: 0 }
  template:
    metadata:
      labels: { app.kubernetes.io/name: chat2responses }
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8080"
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 130 # longer than the drain's delay and timeout together
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: chat2responses
          image: registry.example/chat2responses:0.1.0
          env:
            - { name: C2R_THREADS, value: "1" }
            # Time for the Service to stop sending new connections, then for long answers to end.
            - { name: C2R_DRAIN_DELAY, value: 5s }
            - { name: C2R_DRAIN_TIMEOUT, value: 2m }
          ports:
            - { name: http, containerPort: 8080 }
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 2
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          resources:
            requests: { cpu: 500m, memory: 128Mi }
            limits: { memory: 512Mi }
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
---
apiVersion: v1
kind: Service
metadata:
  name: chat2responses
spec:
  selector: { app.kubernetes.io/name: chat2responses }
  # Reasoning is carried over in one replica's memory, so a client should return to the same one.
  sessionAffinity: ClientIP
  ports:
    - { name: http, port: 8080, targetPort: http }
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: chat2responses
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: chat2responses }
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: 70 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: chat2responses
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: chat2responses }
