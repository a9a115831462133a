# Restarts a container that has a proven hang for 10 s, and keeps the report as its termination message.
# The app's image needs a shell and this line:
#   COPY --from=registry.example/lockspy:0.2.0 /usr/bin/ /usr/local/bin/
apiVersion: v1
kind: Pod
metadata:
  name: app-with-probe
spec:
  containers:
    - name: app
      image: registry.example/app:1.0
      securityContext:
        capabilities:
          add: [SYS_PTRACE] # for nodes with Yama; a probe is not the app's ancestor
      livenessProbe:
        exec:
          command: [lockspy-probe]
        periodSeconds: 30
        timeoutSeconds: 30 # above two looks of at most 5 s and the 10 s between them: a probe that times out has failed
        failureThreshold: 2
