# Two instances of pgmoat in front of a server named db. docs/install.md lists what to create first.
apiVersion: v1
kind: ConfigMap
metadata: {name: pgmoat}
data:
  policy.yaml: |
    version: 1
    listen: 0.0.0.0:6543
    upstream: postgres://db:5432?sslmode=verify-full&sslrootcert=/etc/pgmoat-tls/ca.crt
    tls: {cert: /etc/pgmoat-tls/tls.crt, key: /etc/pgmoat-tls/tls.key}
    mode: monitor
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: pgmoat}
spec:
  replicas: 2
  selector:
    matchLabels: {app: pgmoat}
  template:
    metadata:
      labels: {app: pgmoat}
    spec:
      automountServiceAccountToken: false
      # Kubernetes would add PGMOAT_* variables of its own for the Service below.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 90 # the wait below, then shutdown_timeout
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: pgmoat
          image: pgmoat # where you pushed it
          args: [serve, --policy=/etc/pgmoat/policy.yaml, "--admin=0.0.0.0:9543"]
          env:
            - name: PGMOAT_ADMIN_TOKEN
              valueFrom:
                secretKeyRef: {name: pgmoat-admin, key: token}
          ports:
            - {name: postgres, containerPort: 6543}
            - {name: admin, containerPort: 9543}
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
          lifecycle:
            # Fail /readyz and go on serving, while pools move to the other instance.
            preStop:
              exec: {command: [sh, -c, "kill -USR1 1 && sleep 60"]}
          resources:
            requests: {cpu: 500m, memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            # Whole folders, because a subPath is never updated.
            - {name: policy, mountPath: /etc/pgmoat, readOnly: true}
            - {name: tls, mountPath: /etc/pgmoat-tls, readOnly: true}
      volumes:
        - name: policy
          configMap: {name: pgmoat}
        - name: tls
          secret: {secretName: pgmoat-tls, defaultMode: 288} # 0440
---
apiVersion: v1
kind: Service
metadata: {name: pgmoat}
spec:
  selector: {app: pgmoat}
  # So that a cancel request reaches the instance in whose queue the statement waits.
  sessionAffinity: ClientIP
  ports:
    - {name: postgres, port: 5432, targetPort: postgres}
