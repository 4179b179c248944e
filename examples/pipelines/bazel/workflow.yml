name: Bazel
on:
  schedule: [{cron: "0 */2 * * *"}]
  pull_request:
    types: [labeled, opened, reopened, synchronize]
  workflow_dispatch:
    inputs:
      suite: {type: choice, options: [both, single, multi]}
      targets: {description: Bazel targets in place of the usual ones}
      python: {default: "3.12"}
      xla: {description: "pinned, head or a commit", default: pinned}
      halt: {description: Stop so that someone can connect, type: boolean}
permissions: {}
# Only a pull request's runs share a group, so no other run is ever cancelled.
concurrency:
  group: ${{ github.workflow }}-${{ github.event.pull_request.number || github.run_id }}
  cancel-in-progress: true

jobs:
  test:
    if: >-
      github.repository_owner == 'OWNER' && !github.event.pull_request.head.repo.fork
      && (github.event_name != 'pull_request' || contains(github.event.pull_request.labels.*.name, 'gpu'))
    strategy:
      fail-fast: false
      matrix:
        suite: [single, multi]
        exclude:
          - suite: ${{ inputs.suite == 'single' && 'multi' || inputs.suite == 'multi' && 'single' || 'none' }}
    runs-on: ${{ matrix.suite == 'single' && 'b200' || 'h100-x8' }}
    permissions: {contents: read}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with: {persist-credentials: false}
      - uses: OWNER/gpuci@COMMIT
        id: gpuci
        with:
          command: run
          suites: ${{ matrix.suite }}
          post-comment: false
          args: >-
            --env=PYTHON=${{ inputs.python || '3.12' }} --env=XLA_REVISION=${{ inputs.xla || 'pinned' }}
            ${{ inputs.halt && '--hold=before' || '' }} -- ${{ inputs.targets }}
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        if: always() && steps.gpuci.outputs.folder
        with:
          name: ${{ matrix.suite }}
          path: ${{ steps.gpuci.outputs.folder }}
