# Watches the other containers of one pod, and prints each hang into its own log.
apiVersion: v1
kind: Pod
metadata:
  name: app-with-sidecar
spec:
  shareProcessNamespace: true
  containers:
    - name: app
      image: registry.example/app:1.0
  initContainers:
    - name: lockspy
      image: registry.example/lockspy:0.2.0
      restartPolicy: Always # a sidecar: it ends with the app
      args: [watch, --dir, /reports]
      securityContext:
        capabilities:
          drop: [ALL]
          add: [SYS_PTRACE, DAC_READ_SEARCH]
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
      volumeMounts:
        - {name: reports, mountPath: /reports}
  volumes:
    - name: reports
      emptyDir: {sizeLimit: 100Mi}
