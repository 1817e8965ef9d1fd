# One job, with its state on a volume of its own. It needs the ConfigMap tidemark-job, with job.yaml, and the
# Secret tidemark-environment, with the job's variables and passwords.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: tidemark
  labels: {app.kubernetes.io/name: tidemark}
spec:
  serviceName: tidemark
  # Each replica would have its own state, and so do the whole job again.
  replicas: 1
  # Otherwise a pod that fails on a mistake in the job would hold up the change that mends it.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: tidemark}
  template:
    metadata:
      labels: {app.kubernetes.io/name: tidemark}
    spec:
      automountServiceAccountToken: false
      # SIGTERM takes a last checkpoint. To be killed after this time loses nothing either.
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: tidemark
          image: tidemark:0.2
          args:
            - run
            - /etc/tidemark/job.yaml
            - --state=/var/lib/tidemark/state
            - --standby
            - --http=0.0.0.0:9464
            - --log-format=json
            # The job cannot see its share of the processors, and needs about twice its --memory.
            - --threads=2
            - --memory=768MiB
          envFrom:
            - secretRef: {name: tidemark-environment}
          ports:
            - {name: http, containerPort: 9464}
          # This one answers while a large state is being read, so there is no need for a startup probe.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
          resources:
            requests: {cpu: "2", memory: 2Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: state, mountPath: /var/lib/tidemark}
            - {name: job, mountPath: /etc/tidemark, readOnly: true}
            - {name: temporary, mountPath: /tmp}
      volumes:
        - name: job
          configMap: {name: tidemark-job}
        - name: temporary
          emptyDir: {}
  volumeClaimTemplates:
    - metadata: {name: state}
      spec:
        # The lock on the state does not reach other nodes, so only one may mount it.
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: tidemark
  labels: {app.kubernetes.io/name: tidemark}
spec:
  clusterIP: None
  # Prometheus should see a job that is not ready, too.
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: tidemark}
  ports:
    - {name: http, port: 9464, targetPort: http}
---
# The dashboard has no password and shows late and bad records, so only the namespace `monitoring` may reach it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: tidemark
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: tidemark}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}
      ports:
        - {port: http}
