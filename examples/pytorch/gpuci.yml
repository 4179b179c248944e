archs: [sm_80]
builds:
  - name: extension
    run: python setup.py build_ext
suites:
  - name: tests
    setup: python setup.py egg_info -e "$GPUCI_PREFIX" build -b "$GPUCI_PREFIX/build" --build-lib "$GPUCI_PREFIX/lib"
    pytest: tests -o pythonpath=$GPUCI_PREFIX/lib --import-mode=append
