version: "2"

run:
  tests: true
  allow-parallel-runners: true

linters:
  # errcheck, govet, ineffassign, staticcheck and unused.
  default: standard
  enable:
    - errorlint
    - lll
    - misspell
    - nolintlint
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    lll:
      line-length: 120
      tab-width: 1
    errcheck:
      # A report that cannot be printed has nowhere else to go.
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
  exclusions:
    rules:
      # A row of a table test reads best on one line.
      - path: _test\.go$|^ci/mutations/|^ci/languages/checks
        linters: [lll]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
