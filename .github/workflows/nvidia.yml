name: NVIDIA's server

on:
  workflow_dispatch:
  schedule:
    - cron: "17 4 * * 1"

permissions:
  contents: read

jobs:
  trial:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { system: ubuntu-24.04, releases: 9.0 10.1 11.8 }
          - { system: windows-2022, releases: 10.1 latest }
    runs-on: ${{ matrix.system }}
    steps:
      - uses: actions/checkout@v5
      - run: rustup update stable
      - run: cargo xtask trial ${{ matrix.releases }}
