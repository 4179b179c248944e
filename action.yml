name: gpuci
description: Build, check and time CUDA and HIP kernels, and run test suites, with or without a GPU.
branding: {icon: cpu, color: green}

inputs:
  command:
    description: test, build, run, plan or report.
    default: test
  kernel:
    description: "For test and build: files, folders and globs. Default: the config's kernels."
  suites:
    description: "For run: suites' names, with commas or one a line. Default: all up to the level."
  reports:
    description: "For report: the folders or files that hold the legs' results."
  config:
    description: "The config's path. Default: gpuci.yml, if there is one."
  target:
    description: "Targets, by name or by part of a name or GPU. Default: all."
  arch:
    description: "Architectures, such as sm_90,gfx942. Default: the config's."
  base:
    description: >-
      The git ref to compare timings and resources with, or auto for what the pull request or push
      is on top of. It is fetched if need be.
  runs:
    description: "Timed passes of each benchmark. Default: the config's, else 10."
  warmup:
    description: "Warm-up passes. Default: the config's, else 3."
  level:
    description: "For run: the highest level of suite. Default: 1."
  shard:
    description: "For run: the share of the jobs, such as 2/4."
  args:
    description: >-
      More arguments for the command, such as --sanitize, --counts, --strict or --no-checks. They
      are split as a shell would, and not expanded.
  ssh-key:
    description: The text of a private key, for every SSH target.
  known-hosts:
    description: The lines that ssh-keyscan prints for the SSH targets. Any other key is refused.
  brev-token:
    description: The token for brev targets. Brev's CLI is installed if the runner lacks it.
  token:
    description: The token that posts the comment, and fetches the base.
    default: ${{ github.token }}
  name:
    description: "What the reports call this step. Default: the job, its matrix values and the command."
  post-comment:
    description: Whether to keep a comment on the pull request up to date.
    default: "true"
  fail-on-error:
    description: With false, the step succeeds whatever the verdict.
    default: "true"
  allow-forks:
    description: >-
      With cpu, a fork's code also runs on a self-hosted runner and under pull_request_target.
      With true, it gets the GPU targets as well.
    default: "false"
  cache:
    description: >-
      Where builds and durations are kept: github, none, or auto, which is GitHub's cache on a hosted
      runner and the disk of a self-hosted one.
    default: auto

outputs:
  passed:
    description: true or false.
    value: ${{ steps.finish.outputs.passed }}
  results:
    description: The report as text.
    value: ${{ steps.finish.outputs.results }}
  folder:
    description: The folder of all reports, logs and returned files, to upload as an artifact.
    value: ${{ steps.prepare.outputs.folder }}
  json:
    description: The path of the result.
    value: ${{ steps.prepare.outputs.json }}
  junit:
    description: The path of the JUnit report.
    value: ${{ steps.prepare.outputs.junit }}
  markdown:
    description: The path of the Markdown report.
    value: ${{ steps.prepare.outputs.markdown }}
  html:
    description: The path of the HTML report.
    value: ${{ steps.prepare.outputs.html }}
  matrix:
    description: From plan with --matrix, the matrix for fromJSON.
    value: ${{ steps.finish.outputs.matrix }}
  legs:
    description: How many legs that matrix has.
    value: ${{ steps.finish.outputs.legs }}

# Python runs with -I, so that nothing in the workspace can pass for one of gpuci's modules.
runs:
  using: composite
  steps:
    - id: prepare
      name: Install gpuci
      shell: sh
      run: |
        sh "$GITHUB_ACTION_PATH/scripts/install_for_action.sh" "$RUNNER_TEMP/gpuci-env"
        exec "$RUNNER_TEMP/gpuci-env/bin/python" -I -m gpuci action prepare
      env:
        GPUCI_COMMAND: ${{ inputs.command }}
        GPUCI_KERNEL: ${{ inputs.kernel }}
        GPUCI_SUITES: ${{ inputs.suites }}
        GPUCI_REPORTS: ${{ inputs.reports }}
        GPUCI_CONFIG: ${{ inputs.config }}
        GPUCI_TARGET: ${{ inputs.target }}
        GPUCI_ARCH: ${{ inputs.arch }}
        GPUCI_BASE: ${{ inputs.base }}
        GPUCI_TOKEN: ${{ inputs.base && inputs.token || '' }}
        GPUCI_RUNS: ${{ inputs.runs }}
        GPUCI_WARMUP: ${{ inputs.warmup }}
        GPUCI_LEVEL: ${{ inputs.level }}
        GPUCI_SHARD: ${{ inputs.shard }}
        GPUCI_ARGS: ${{ inputs.args }}
        GPUCI_KNOWN_HOSTS: ${{ inputs.known-hosts }}
        GPUCI_NAME: ${{ inputs.name }}
        GPUCI_POST_COMMENT: ${{ inputs.post-comment }}
        GPUCI_FAIL_ON_ERROR: ${{ inputs.fail-on-error }}
        GPUCI_ALLOW_FORKS: ${{ inputs.allow-forks }}
        GPUCI_CACHE: ${{ inputs.cache }}
        GPUCI_MATRIX: ${{ toJSON(matrix) }}
        GPUCI_LEGS: ${{ strategy.job-total }}

    - id: restore
      name: Restore builds and durations
      if: steps.prepare.outputs.cache-prefix != ''
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.prepare.outputs.cache-paths }}
        key: ${{ steps.prepare.outputs.cache-prefix }}
        restore-keys: ${{ steps.prepare.outputs.cache-prefix }}

    # A cancel signals only the step's first process. In a container it signals none, and the next
    # step stops the run.
    - name: Run gpuci
      shell: sh
      run: exec "$RUNNER_TEMP/gpuci-env/bin/python" -Iu -m gpuci action run
      env:
        GPUCI_JOB: ${{ steps.prepare.outputs.job }}
        GPUCI_SSH_KEY: ${{ inputs.ssh-key }}
        GPUCI_BREV_TOKEN: ${{ inputs.brev-token }}

    - id: finish
      name: Release machines, and report
      if: always() && steps.prepare.outputs.job != ''
      shell: sh
      run: exec "$RUNNER_TEMP/gpuci-env/bin/python" -Iu -m gpuci action finish
      env:
        GPUCI_JOB: ${{ steps.prepare.outputs.job }}
        GITHUB_TOKEN: ${{ inputs.token }}
        GPUCI_BREV_TOKEN: ${{ inputs.brev-token }}

    - name: Save builds and durations
      if: >-
        !cancelled() && steps.prepare.outputs.saves-cache == 'true'
        && steps.finish.outputs.cache-key != ''
        && steps.finish.outputs.cache-key != steps.restore.outputs.cache-matched-key
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.prepare.outputs.cache-paths }}
        key: ${{ steps.finish.outputs.cache-key }}
