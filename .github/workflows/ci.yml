# docs/building.md says what each job is for, and how much of this file has been tried.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0 # modules pin their siblings at earlier commits
          persist-credentials: false
      # Go looks for a pinned commit on branches and tags, and a pull request's checkout has no branch.
      - run: git switch --force-create tested
      - uses: actions/setup-go@v7
        with:
          go-version: "1.26" # go-version-file would take go.work at its word, and install 1.26.0
          check-latest: true
          cache-dependency-path: "*/go.sum"
      - run: pipx install ruff==0.16.9 && pipx install mypy==2.3.0 && pipx inject mypy pytest
      - run: ci/test --without wine

  # These stages need Debian's packages. Ubuntu has another kernel, and lays Wine out differently.
  emulated:
    strategy:
      fail-fast: false
      matrix:
        stage: [wine, arm64]
    runs-on: ubuntu-latest
    container:
      image: golang:1.26-bookworm
      options: --init # or nothing would reap Wine's orphans
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      # The folder is the runner's, not the container's user's, and go build asks Git about it.
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: ci/test ${{ matrix.stage }}

  # The hooks depend on the standard library's source, which a release can change.
  # The job "test" tries them on the older releases.
  hooks:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        go: ["1.26", stable]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-go@v7
        with:
          go-version: ${{ matrix.go }}
          check-latest: true
          cache-dependency-path: "*/go.sum"
      - run: go test ./tools/probe/internal/inject ./tools/probe/internal/engine/outside
      - run: go test -run 'Hook|Gentle|Hidden|Mode|Auto|Shapes' ./tools/probe
      - name: Try the action
        uses: ./
        with:
          command: go test ./stress/support/outfile

  # Bazel brings its own Go. On Windows "bazel" can be a fixed release that ignores
  # .bazelversion, so Bazelisk is called by its name.
  bazel:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Keep Bazel's paths within Windows' limit of 260 characters
        if: runner.os == 'Windows'
        run: Set-Content user.bazelrc 'startup --output_user_root=C:/b'
      - run: bazelisk test //stress:all --config=loaded --keep_going
      - if: failure()
        uses: actions/upload-artifact@v7
        with:
          name: stress-${{ matrix.os }}
          path: bazel-testlogs/stress
      - if: ${{ !cancelled() }}
        run: bazelisk run //tools:probe
      - name: Find the README's fault
        if: ${{ !cancelled() }}
        shell: bash
        env:
          MSYS2_ARG_CONV_EXCL: // # or Git's Bash on Windows takes a label for a path, and drops a slash
        run: |
          source ci/lib.sh
          exits 1 bazelisk run //tools:probe -- --hold 2s go test ./tools/probe/testdata/flaky
          says 'saveIndex .*journal.go:39'
