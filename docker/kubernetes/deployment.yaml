# The proxy as a shared service that scales with its load. Applications keep their own keys and set
# OPENAI_BASE_URL=http://chat2responses:8080/v1. Replace the image with your own, and first run:
#   kubectl create secret generic chat2responses-store --from-literal password=$(openssl rand -hex 16)
apiVersion: v1
kind: ConfigMap
metadata:
  name: chat2responses
data:
  # Edits are taken up without a restart, unless the file is mounted with subPath.
  rules.ini: |
    ;[model gpt-4o]
    ;rename = gpt-6-luna
    ;chat = 90%

    # A move to another server, whose key is in the Secret chat2responses-keys.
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
        prometheus.io/port: "9464"
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 130 # longer than the drain's delay and timeout together
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: chat2responses
          image: registry.example/chat2responses:0.3.0
          env:
            # A port for Prometheus alone, so that a NetworkPolicy can keep it off the proxy.
            - { name: C2R_METRICS_LISTEN, value: ":9464" }
            # A proxy that holds a server's key must check its clients' keys, and then forwards none.
            # - { name: C2R_UPSTREAM_KEY_FILE, value: /run/secrets/keys/openai }
            # - { name: C2R_CLIENT_KEYS_FILE, value: /run/secrets/keys/clients }
            - { name: C2R_CONFIG, value: /etc/chat2responses/rules.ini }
            - { name: C2R_CARRY_STORE, value: "redis://chat2responses-store:6379" }
            - { name: C2R_CARRY_STORE_PASSWORD_FILE, value: /run/secrets/store/password }
            - { name: C2R_THREADS, value: "1" }
            # To capture requests, set this to /capture/requests.jsonl.
            - { name: C2R_CAPTURE, value: "" }
            - { name: C2R_CAPTURE_DISK, value: 200MB }
            # Time for the Service to stop sending new connections, then for long answers to end.
            - { name: C2R_DRAIN_DELAY, value: 5s }
            - { name: C2R_DRAIN_TIMEOUT, value: 2m }
          volumeMounts:
            - { name: rules, mountPath: /etc/chat2responses, readOnly: true }
            - { name: keys, mountPath: /run/secrets/keys, readOnly: true }
            - { name: capture, mountPath: /capture }
            - { name: store, mountPath: /run/secrets/store, readOnly: true }
          ports:
            - { name: http, containerPort: 8080 }
            - { name: metrics, containerPort: 9464 }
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
      volumes:
        - { name: rules, configMap: { name: chat2responses } }
        - { name: keys, secret: { secretName: chat2responses-keys, optional: true } }
        - { name: capture, emptyDir: { sizeLimit: 256Mi } } # above capture-disk, or the pod is evicted
        - { name: store, secret: { secretName: chat2responses-store } }
---
apiVersion: v1
kind: Service
metadata:
  name: chat2responses
spec:
  selector: { app.kubernetes.io/name: chat2responses }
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
---
# The replicas share the models' reasoning through this store, encrypted. It keeps nothing on disk,
# and no request fails while it is away, so one instance is enough.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: chat2responses-store
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: chat2responses-store }
  strategy: { type: Recreate } # two instances at once would each hold half of the turns
  template:
    metadata:
      labels: { app.kubernetes.io/name: chat2responses-store }
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: valkey
          image: valkey/valkey:8-alpine
          command:
            - sh
            - -c
            - |
              exec valkey-server - <<END
              requirepass "$(cat /run/secrets/store/password)"
              maxmemory 512mb
              maxmemory-policy allkeys-lru
              save ""
              END
          volumeMounts:
            - { name: store, mountPath: /run/secrets/store, readOnly: true }
          ports:
            - { name: valkey, containerPort: 6379 }
          readinessProbe:
            tcpSocket: { port: valkey }
            periodSeconds: 2
          resources:
            requests: { cpu: 50m, memory: 768Mi }
            limits: { memory: 768Mi }
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
      volumes:
        - { name: store, secret: { secretName: chat2responses-store } }
---
apiVersion: v1
kind: Service
metadata:
  name: chat2responses-store
spec:
  selector: { app.kubernetes.io/name: chat2responses-store }
  ports:
    - { name: valkey, port: 6379, targetPort: valkey }
