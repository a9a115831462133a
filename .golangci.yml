version: "2"

run:
  allow-parallel-runners: true

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable:
    - gofmt
    - goimports

linters:
  default: standard
  enable:
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - intrange
    - misspell
    - nolintlint
    - unconvert
    - usestdlibvars
  exclusions:
    presets:
      - std-error-handling # Close and printing
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        static-binary:
          files: ["$all", "!$test", "!**/internal/testkit/**", "!**/bench/**"]
          deny:
            - {pkg: net$, desc: it links the C library and makes the binary dynamic}
            - {pkg: net/http, desc: it imports net}
            - {pkg: os/user, desc: it links the C library and makes the binary dynamic}
            - {pkg: C$, desc: the binary builds without a C compiler}
            - {pkg: testing$, desc: test code stays out of the binary}
            - {pkg: lockspy/internal/testkit, desc: test code stays out of the binary}
        # Imports follow the data. Each rule lists the packages of this module, beside internal/, that a layer may import.
        plumbing:
          files: ["**/internal/*.go", "**/internal/**/*.go", "**/graph/*.go", "**/demo/*.go", "!**/testkit/**", "!**/objfile/**", "!$test"]
          list-mode: lax
          deny: &other-layers
            - {pkg: lockspy/, desc: imports flow one way; see docs/architecture.md}
          allow: [lockspy/internal/, lockspy/snapshot]
        model:
          files: ["**/model/*.go", "!$test"]
          list-mode: lax
          deny: *other-layers
          allow: [lockspy/internal/]
        snapshot:
          files: ["**/snapshot/*.go", "!$test"]
          list-mode: lax
          deny: *other-layers
          allow: [lockspy/internal/, lockspy/model]
        capture:
          files: ["**/ptrace/*.go", "**/ptrace/**/*.go", "**/corefile/*.go", "!$test"]
          list-mode: lax
          deny: *other-layers
          allow: [lockspy/internal/, lockspy/model, lockspy/snapshot, lockspy/ptrace/]
        objects:
          files: ["**/objfile/*.go", "**/objfile/**/*.go", "!$test"]
          list-mode: lax
          deny: *other-layers
          allow: [lockspy/internal/, lockspy/model, lockspy/snapshot, lockspy/objfile, lockspy/unwind]
        code:
          files: ["**/disasm/*.go", "**/disasm/**/*.go", "!$test"]
          list-mode: lax
          deny: *other-layers
          allow: [lockspy/internal/, lockspy/disasm/x86, lockspy/objfile/cfi, lockspy/snapshot]
        stacks:
          files: ["**/unwind/*.go", "!$test"]
          list-mode: lax
          deny: *other-layers
          allow: [lockspy/internal/, lockspy/disasm, lockspy/objfile$, lockspy/objfile/cfi, lockspy/snapshot]
        decoders:
          files: ["**/mutexstate/*.go", "**/mutexstate/**/*.go", "**/runtimes/*.go", "**/runtimes/**/*.go", "!$test"]
          list-mode: lax
          deny: *other-layers
          allow: [lockspy/internal/, lockspy/disasm, lockspy/model, lockspy/mutexstate, lockspy/objfile, lockspy/runtimes, lockspy/snapshot, lockspy/unwind]
        judge:
          files: ["**/judge/*.go", "!$test"]
          list-mode: lax
          deny: *other-layers
          allow: [lockspy/internal/, lockspy/graph, lockspy/model]
        diagnose:
          files: ["**/diagnose/*.go", "!$test"]
          list-mode: lax
          deny: *other-layers
          allow: [lockspy/internal/, lockspy/judge, lockspy/model, lockspy/mutexstate, lockspy/objfile, lockspy/runtimes, lockspy/snapshot, lockspy/unwind]
        fleet:
          files: ["**/fleet/*.go", "!$test"]
          list-mode: lax
          deny: *other-layers
          allow: [lockspy/internal/, lockspy/judge, lockspy/model]
        views:
          files: ["**/report/*.go", "**/report/**/*.go", "**/tui/*.go", "**/watch/*.go", "!$test"]
          list-mode: lax
          deny: *other-layers
          allow: [lockspy/internal/, lockspy/model, lockspy/report]
        recording:
          files: ["**/run/trace/*.go", "**/run/recorder/*.go", "!$test"]
          list-mode: lax
          deny: *other-layers
          allow: [lockspy/internal/, lockspy/run/explore$, lockspy/run/trace, lockspy/snapshot]
        exploration:
          files: ["**/run/explore/*.go", "!$test"]
          list-mode: lax
          deny: *other-layers
          allow: [lockspy/internal/, lockspy/model]
        steering:
          files: ["**/run/explore/steer/*.go", "!$test"]
          list-mode: lax
          deny: *other-layers
          allow: [lockspy/internal/, lockspy/model, lockspy/ptrace/peers, lockspy/run/explore, lockspy/run/recorder, lockspy/run/trace, lockspy/snapshot]
        prediction:
          files: ["**/run/predict/*.go", "**/run/transition/*.go", "!$test"]
          list-mode: lax
          deny: *other-layers
          allow: [lockspy/internal/, lockspy/graph, lockspy/model, lockspy/run/predict, lockspy/run/trace]
        races:
          files: ["**/run/races/*.go", "**/run/races/**/*.go", "!$test"]
          list-mode: lax
          deny: *other-layers
          allow: [lockspy/internal/, lockspy/disasm, lockspy/objfile, lockspy/run/races, lockspy/run/recorder, lockspy/run/trace, lockspy/snapshot]
        analysis:
          files: ["**/run/analysis/*.go", "!$test"]
          list-mode: lax
          deny: *other-layers
          allow: [lockspy/internal/, lockspy/corefile, lockspy/judge, lockspy/model, lockspy/objfile, lockspy/run/explore, lockspy/run/predict, lockspy/run/races, lockspy/run/transition, lockspy/run/recorder, lockspy/run/trace, lockspy/snapshot, lockspy/unwind]
        supervising:
          files: ["**/run/supervise/*.go", "!$test"]
          list-mode: lax
          deny: *other-layers
          allow: [lockspy/internal/, lockspy/diagnose, lockspy/disasm/x86, lockspy/model, lockspy/objfile, lockspy/ptrace, lockspy/run/, lockspy/snapshot]
        static:
          files: ["**/static/*.go", "**/static/**/*.go", "!$test"]
          list-mode: lax
          deny: *other-layers
          allow: [lockspy/internal/, lockspy/disasm, lockspy/model, lockspy/objfile, lockspy/snapshot, lockspy/static/]
        # A new package may import nothing of this module until it has a rule, and is listed here.
        unlisted:
          files:
            - $all
            - "!$test"
            - "!**/bench/**"
            - "!**/cmd/**"
            - "!**/corefile/**"
            - "!**/demo/**"
            - "!**/diagnose/**"
            - "!**/disasm/**"
            - "!**/e2e/**"
            - "!**/fleet/*.go"
            - "!**/graph/**"
            - "!**/internal/**"
            - "!**/judge/**"
            - "!**/model/**"
            - "!**/mutexstate/**"
            - "!**/objfile/**"
            - "!**/ptrace/**"
            - "!**/report/**"
            - "!**/run/analysis/**"
            - "!**/run/explore/**"
            - "!**/run/predict/**"
            - "!**/run/transition/**"
            - "!**/run/races/**"
            - "!**/run/recorder/**"
            - "!**/run/supervise/**"
            - "!**/run/trace/**"
            - "!**/runtimes/**"
            - "!**/snapshot/**"
            - "!**/static/**"
            - "!**/tui/**"
            - "!**/unwind/**"
            - "!**/watch/**"
          deny: *other-layers
