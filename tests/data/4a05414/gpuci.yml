targets:
  - {name: cpu, provider: local, device: cpu}
  - {name: h100, host: gpu.example.com, user: ci, gpu: H100, tuning: {clocks_mhz: 1400}}
  - {name: b200, provider: runpod, gpu: B200, max_cost: 5}
  - {name: hpc, provider: slurm, partition: gpu, count: 2}
archs: [sm_80, sm_90]
kernels:
  - "*.cu"
  - {files: k.cu, args: [1], budget: {registers: 64}}
regression:
  threshold: 3%
  benchmarks: {"*tiny*": warn}
  fail_on: [new_spill]
suites:
  - name: unit
    items: "*.xml"
    run: cp "$GPUCI_ITEM" "$GPUCI_OUTPUT"
    junit: $GPUCI_OUTPUT/*.xml
  - name: bench
    setup: |
      export SIDE=$GPUCI_SIDE
    run: cp time.json "$GPUCI_OUTPUT"
    metrics: $GPUCI_OUTPUT/time.json
