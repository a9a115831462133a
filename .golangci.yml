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
          files: ["$all", "!$test", "!**/internal/fixture/**", "!**/reporttest/**", "!**/internal/guest/**", "!**/internal/script/**", "!**/bench/**"]
          deny:
            - {pkg: net$, desc: it links the C library and makes the binary dynamic}
            - {pkg: net/http, desc: it imports net}
            - {pkg: os/user, desc: it links the C library and makes the binary dynamic}
            - {pkg: C$, desc: the binary builds without a C compiler}
            - {pkg: testing$, desc: test code stays out of the binary}
            - {pkg: lockspy/internal/fixture, desc: test code stays out of the binary}
        # Imports follow the data: capture, snapshot, analysis, report, views.
        # Each rule lists the packages of this module that a layer may import.
        models:
          files: ["**/snapshot/*.go", "**/graph/*.go", "**/trace/*.go", "!$test"]
          list-mode: lax
          deny: &other-layers
            - {pkg: lockspy/, desc: imports flow one way; see docs/architecture.md}
          allow: [lockspy/internal/]
        capture:
          files: ["**/ptrace/*.go", "**/peers/*.go", "**/corefile/*.go", "**/recorder/*.go", "!$test"]
          list-mode: lax
          deny: *other-layers
          allow: [lockspy/internal/, lockspy/peers, lockspy/snapshot, lockspy/trace]
        symbols:
          files: ["**/objfile/**/*.go", "**/objfile/*.go", "**/unwind/**/*.go", "**/unwind/*.go", "!$test"]
          list-mode: lax
          deny: *other-layers
          allow: [lockspy/internal/, lockspy/objfile, lockspy/snapshot, lockspy/disasm]
        code:
          files: ["**/disasm/*.go", "!$test"]
          list-mode: lax
          deny: *other-layers
          allow: [lockspy/objfile/cfi, lockspy/snapshot]
        waits:
          files: ["**/mutexstate/*.go", "**/symbolize/*.go", "!$test"]
          list-mode: lax
          deny: *other-layers
          allow: [lockspy/internal/, lockspy/disasm, lockspy/objfile, lockspy/report, lockspy/snapshot, lockspy/unwind]
        pipeline:
          files: ["**/diagnose/*.go", "!$test"]
          list-mode: lax
          deny: *other-layers
          allow: [lockspy/internal/, lockspy/graph, lockspy/mutexstate, lockspy/objfile, lockspy/report, lockspy/snapshot, lockspy/symbolize, lockspy/unwind]
        prediction:
          files: ["**/predict/*.go", "**/promela/*.go", "!$test"]
          list-mode: lax
          deny: *other-layers
          allow: [lockspy/internal/, lockspy/graph, lockspy/predict, lockspy/trace]
        views:
          files: ["**/report/*.go", "**/tui/*.go", "**/watch/*.go", "!$test"]
          list-mode: lax
          deny: *other-layers
          allow: [lockspy/internal/, lockspy/report]
