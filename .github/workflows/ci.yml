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
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # modules pin their siblings at earlier commits
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.work
          cache-dependency-path: "*/go.sum"
      - run: ci/test

  # The hooks depend on the standard library's source, which a release can change.
  hooks:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: stable
          check-latest: true
          cache-dependency-path: "*/go.sum"
      - run: go test ./tools/probe/internal/patch ./tools/probe/internal/outside
      - run: go test -run 'Hook|Gentle|Auto|Shapes' ./tools/probe

  stress:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.work
          cache-dependency-path: "*/go.sum"
      - run: go run github.com/bazelbuild/bazelisk@v1.29.0 test //stress:all --config=loaded
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: stress-${{ matrix.os }}
          path: bazel-testlogs/stress
