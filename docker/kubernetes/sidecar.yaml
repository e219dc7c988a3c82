# The proxy as a native sidecar (Kubernetes 1.29 or later): it is ready before the application
# starts and stops after it. Replace both images with your own.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: app }
  template:
    metadata:
      labels: { app.kubernetes.io/name: app }
    spec:
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      initContainers:
        - name: chat2responses
          image: registry.example/chat2responses:0.1.0
          restartPolicy: Always
          env:
            # Only this pod can connect. The kubelet cannot, so the probes run in the container.
            - { name: C2R_LISTEN, value: "127.0.0.1:8080" }
            - { name: C2R_THREADS, value: "1" }
          startupProbe:
            exec: { command: [chat2responses, health] }
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 30
          livenessProbe:
            exec: { command: [chat2responses, health] }
            timeoutSeconds: 5
          resources:
            requests: { cpu: 20m, memory: 32Mi }
            limits: { memory: 256Mi }
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
      containers:
        - name: app
          image: registry.example/app:1.0.0
          env:
            - { name: OPENAI_BASE_URL, value: "http://127.0.0.1:8080/v1" }
            - name: OPENAI_API_KEY
              valueFrom:
                secretKeyRef: { name: openai, key: api-key }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
