name: Benchmarks
on:
  push: {branches: [main]}
  pull_request:
permissions: {}
concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  h100:
    # Neither in a fork, nor for a fork's pull request.
    if: github.repository_owner == 'OWNER' && !github.event.pull_request.head.repo.fork
    runs-on: [self-hosted, h100]
    # Above the config's deadline, so that the reports survive an overrun.
    timeout-minutes: 250
    permissions: {contents: read, pull-requests: write}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with: {persist-credentials: false}
      - uses: OWNER/gpuci@COMMIT
        id: gpuci
        with: {command: run, args: --verbose}
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        if: always() && steps.gpuci.outputs.folder
        with:
          name: h100
          path: ${{ steps.gpuci.outputs.folder }}
