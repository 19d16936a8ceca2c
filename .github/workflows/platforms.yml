# Runs the README's commands to install and to test on each platform. .ci/run is the full check, for Linux.
name: Platforms

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  hosted:
    name: ${{ matrix.os }}, Node ${{ matrix.node }}
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        node: [20, 24]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: ${{ matrix.node }}
      - run: npm ci && npm install -g .
      - run: turnlog --version
      - run: npm test

  alpine:
    name: Alpine, Node 22
    runs-on: ubuntu-latest
    # Without an init process, nothing would reap the orphans that the tests of kills wait for.
    container:
      image: node:22-alpine
      options: --init
    timeout-minutes: 60
    steps:
      - run: apk add --no-cache git
      - uses: actions/checkout@v5
      - run: npm ci && npm install -g .
      - run: turnlog --version
      - run: npm test
