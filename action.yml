# docs/ci.md shows how to use this. ci/recipe-test runs it.
name: afterclose
description: Find flaky tests, and the goroutines, timers, processes and open files that outlive a test

inputs:
  mode:
    description: What to run, which is probe for what outlives a test, or shake for flaky tests
    default: "probe"
  leaks:
    description: Whether to look for leaked goroutines and sockets too, which is true or false
    default: "false"
  command:
    description: >-
      The command to probe, split into words at spaces outside quotes. No shell reads it.
      The default tests the Go packages below the working directory.
    default: ""
  working-directory:
    description: Where to run the command
    default: "."
  baseline:
    description: A file of known causes to leave alone, relative to the working directory
    default: ""
  fail-on:
    description: The mildest finding that fails the step, which is error, warning or never
    default: "error"
  flags:
    description: More flags for the probe, split as the command is
    default: ""

outputs:
  sarif:
    description: The SARIF file, for code scanning
    value: ${{ steps.probe.outputs.sarif }}
  reports:
    description: The folder with the saved report, for probe report
    value: ${{ steps.probe.outputs.reports }}

runs:
  using: composite
  steps:
    - id: probe
      shell: bash
      env:
        AFTERCLOSE_ACTION_MODE: ${{ inputs.mode }}
        AFTERCLOSE_ACTION_LEAKS: ${{ inputs.leaks }}
        AFTERCLOSE_ACTION_COMMAND: ${{ inputs.command }}
        AFTERCLOSE_ACTION_DIRECTORY: ${{ inputs.working-directory }}
        AFTERCLOSE_ACTION_BASELINE: ${{ inputs.baseline }}
        AFTERCLOSE_ACTION_FAIL_ON: ${{ inputs.fail-on }}
        AFTERCLOSE_ACTION_FLAGS: ${{ inputs.flags }}
      run: bash "$GITHUB_ACTION_PATH/.github/action.sh"
