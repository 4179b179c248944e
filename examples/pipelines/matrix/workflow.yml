name: Build
on:
  push: {branches: [main]}
  pull_request:
permissions: {}
concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  build:
    name: ${{ matrix.arch }}
    runs-on: ubuntu-latest
    permissions: {contents: read, pull-requests: write}
    strategy:
      fail-fast: false
      matrix: {arch: [gfx950, gfx1250]}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with: {persist-credentials: false}
      - uses: OWNER/gpuci@COMMIT
        id: gpuci
        with:
          command: build
          arch: ${{ matrix.arch }}
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        if: always() && steps.gpuci.outputs.folder
        with:
          name: ${{ matrix.arch }}
          path: ${{ steps.gpuci.outputs.folder }}
