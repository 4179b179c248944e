name: Frameworks
on:
  push: {branches: [dev, release/*]}
  workflow_dispatch:
    inputs:
      level: {type: string, default: "1"}
      image: {type: string, description: In place of the branch's}
      own-config: {type: boolean, description: Read gpuci.yml from this branch}
  workflow_call:
    inputs:
      level: {type: string, default: "1"}
      image: {type: string}
    secrets:
      HF_TOKEN: {required: true}
permissions: {}
concurrency:
  group: frameworks-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    strategy:
      fail-fast: false
      matrix: {runner: [mi300-x8, mi355-x8]}
    runs-on: ${{ matrix.runner }}
    # Above the config's deadline, so that the reports survive an overrun.
    timeout-minutes: 180
    permissions: {contents: read}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with: {persist-credentials: false, fetch-depth: 0}
      - uses: OWNER/gpuci@COMMIT
        id: gpuci
        with:
          command: run
          level: ${{ github.event_name == 'push' && '3' || inputs.level }}
          post-comment: false
          args: --image=${{ inputs.image }} --config-ref=${{ inputs.own-config && 'HEAD' || 'origin/dev' }}
        env:
          HF_TOKEN: ${{ secrets.HF_TOKEN }}
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        if: always() && steps.gpuci.outputs.folder
        with:
          name: ${{ matrix.runner }}
          path: ${{ steps.gpuci.outputs.folder }}
          retention-days: 5
