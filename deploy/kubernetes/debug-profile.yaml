# The least that an ephemeral container needs:
#   kubectl debug POD -it --target=CONTAINER --image=registry.example/lockspy:0.2.0 \
#       --profile=baseline --custom=deploy/kubernetes/debug-profile.yaml -- lockspy attach 1
securityContext:
  runAsUser: 0
  runAsNonRoot: false
  capabilities:
    drop: [ALL]
    add: [SYS_PTRACE, DAC_READ_SEARCH]
  allowPrivilegeEscalation: false
