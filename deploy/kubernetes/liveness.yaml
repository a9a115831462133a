# Restarts a container that has a proven hang, and keeps the report as its termination message.
# The app's image needs a shell and this line:
#   COPY --from=registry.example/lockspy:0.1.0 /usr/bin/ /usr/local/bin/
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
        timeoutSeconds: 20 # well above lockspy's own 5 s: a probe that times out has failed
        failureThreshold: 2
