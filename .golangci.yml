version: "2"

run:
  allow-parallel-runners: true

linters:
  default: none
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errcheck
    - errorlint
    - govet
    - ineffassign
    - misspell
    - nolintlint
    - revive
    - staticcheck
    - unconvert
    - unused
  settings:
    # Imports run one way, toward core/job.
    depguard:
      rules:
        vocabulary:
          files: ["**/core/job/*.go", "!$test"]
          deny:
            - pkg: example.com/orchestrator
              desc: core/job imports nothing of ours
        plugins:
          files: ["**/plugins/**/*.go", "!$test"]
          deny:
            - pkg: example.com/orchestrator/core
              desc: plugins know only plugins/sdk
        core:
          files: ["**/core/**/*.go", "!$test"]
          deny:
            - pkg: example.com/orchestrator/plugins/git
              desc: cmd wires the bundled plugins
            - pkg: example.com/orchestrator/plugins/notify
              desc: cmd wires the bundled plugins
        engine:
          files: ["**/core/*.go", "!$test"]
          deny:
            - pkg: example.com/orchestrator/core/api
              desc: cmd wires the API
            - pkg: example.com/orchestrator/core/web
              desc: cmd wires the dashboard
            - pkg: example.com/orchestrator/core/fleet
              desc: cmd wires the fleet
        budget:
          files: ["**/core/budget/*.go", "!$test"]
          deny:
            - pkg: os
              desc: core/budget does no I/O
            - pkg: example.com/orchestrator/core/store
              desc: core/budget does no I/O
    errcheck:
      exclude-functions:
        - (io.Closer).Close
        - (*os.File).Close
        - (net.Conn).Close
        - (*database/sql.Rows).Close
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    staticcheck:
      # Errors are read by users, and some are whole sentences.
      checks: [all, -ST1005, -ST1000, -ST1003]
    revive:
      rules:
        - name: context-as-argument
          arguments:
            - allowTypesBefore: "*testing.T,testing.TB"
        - name: error-naming
        - name: error-return
        - name: exported
        - name: indent-error-flow
        - name: receiver-naming
        - name: superfluous-else
        - name: unused-parameter

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
