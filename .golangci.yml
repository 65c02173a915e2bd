version: "2"

run:
  tests: true
  allow-parallel-runners: true

linters:
  # errcheck, govet, ineffassign, staticcheck and unused.
  default: standard
  enable:
    - errorlint
    - misspell
    - nolintlint
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    errcheck:
      # A report that cannot be printed has nowhere else to go.
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
