# Watches every process of every node. Reports stay on the node, in /var/lib/lockspy/reports.
apiVersion: v1
kind: Namespace
metadata:
  name: lockspy
  labels:
    pod-security.kubernetes.io/enforce: privileged # for hostPID, hostPath and the capabilities
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: lockspy
  namespace: lockspy
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: lockspy}
  template:
    metadata:
      labels: {app.kubernetes.io/name: lockspy}
    spec:
      hostPID: true
      automountServiceAccountToken: false
      nodeSelector: {kubernetes.io/os: linux}
      tolerations:
        - operator: Exists
      containers:
        - name: watch
          image: registry.example/lockspy:0.2.0
          args: [watch, --dir, /reports]
          securityContext:
            capabilities:
              drop: [ALL]
              add: [SYS_PTRACE, DAC_READ_SEARCH]
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile: {type: RuntimeDefault}
            # The default policies of both keep a container from reading processes outside it.
            appArmorProfile: {type: Unconfined}
            seLinuxOptions: {type: spc_t}
          resources:
            requests: {cpu: 10m, memory: 64Mi}
            limits: {memory: 512Mi}
          volumeMounts:
            - {name: reports, mountPath: /reports}
      volumes:
        - name: reports
          hostPath: {path: /var/lib/lockspy/reports, type: DirectoryOrCreate}
