name: CI
on:
  push: {branches: [main]}
  pull_request:
permissions: {}
concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions: {contents: read}
    # .ci/run is for Debian 12 with micromamba, and the podman tests need user namespaces.
    container:
      image: mambaorg/micromamba:2-debian12-slim
      options: --user=root --privileged --init
    steps:
      - run: apt-get update -qq && apt-get install -qq --no-install-recommends ca-certificates git
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with: {persist-credentials: false}
      - run: .ci/run

  examples:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions: {contents: read, pull-requests: write}
    strategy:
      fail-fast: false
      matrix: {command: [build, test]}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with: {persist-credentials: false}
      - uses: ./ # zizmor: ignore[self-repository] actionlint does not know $/ yet.
        id: gpuci
        with:
          command: ${{ matrix.command }}
          config: examples/gpuci.yml
          args: --fail-on-skip
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        if: always() && steps.gpuci.outputs.folder
        with:
          name: ${{ matrix.command }}
          path: ${{ steps.gpuci.outputs.folder }}
