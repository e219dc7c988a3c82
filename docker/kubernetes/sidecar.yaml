# The proxy as a native sidecar (Kubernetes 1.29 or later): it is ready before the application
# starts and stops after it. Replace both images with your own.
apiVersion: v1
kind: ConfigMap
metadata:
  name: app-chat2responses
data:
  # Edits are taken up without a restart, unless the file is mounted with subPath.
  rules.ini: |
    ;[model gpt-4o]
    ;rename = gpt-6-luna
    ;chat = 90%

    # A move to another server, whose key is in the Secret app-chat2responses-keys.
    ;[model gpt-4o-mini]
    ;rename = qwen3.5-27b
    ;upstream = http://vllm:8000/v1
    ;upstream-key-file = /run/secrets/keys/vllm
    ;old-upstream = https://api.openai.com/v1
    ;chat = 90%

    # Leaves all other models on Chat.
    ;[model *]
    ;chat = all
---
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
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      initContainers:
        - name: chat2responses
          image: registry.example/chat2responses:0.3.0
          restartPolicy: Always
          env:
            # Only this pod can connect. The kubelet cannot, so the probes run in the container.
            # The application shares the pod's ports, and may well want 8080 itself.
            - { name: C2R_LISTEN, value: "127.0.0.1:18080" }
            # Prometheus connects here. This port serves only metrics and health checks.
            - { name: C2R_METRICS_LISTEN, value: ":9464" }
            - { name: C2R_CONFIG, value: /etc/chat2responses/rules.ini }
            - { name: C2R_THREADS, value: "1" }
            # To capture requests, set this to /capture/requests.jsonl.
            - { name: C2R_CAPTURE, value: "" }
            - { name: C2R_CAPTURE_DISK, value: 200MB }
          volumeMounts:
            - { name: rules, mountPath: /etc/chat2responses, readOnly: true }
            - { name: keys, mountPath: /run/secrets/keys, readOnly: true }
            - { name: capture, mountPath: /capture }
          ports:
            - { name: metrics, containerPort: 9464 }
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
            - { name: OPENAI_BASE_URL, value: "http://127.0.0.1:18080/v1" }
            - name: OPENAI_API_KEY
              valueFrom:
                secretKeyRef: { name: openai, key: api-key }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
      volumes:
        - { name: rules, configMap: { name: app-chat2responses } }
        - { name: keys, secret: { secretName: app-chat2responses-keys, optional: true } }
        - { name: capture, emptyDir: { sizeLimit: 256Mi } } # above capture-disk, or the pod is evicted
