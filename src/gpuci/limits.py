"""How much gpuci accepts. docs/reference/config.md states each of these."""

CONFIG_BYTES = 256 << 10
COMPILE_COMMANDS_BYTES = 256 << 20
CONFIG_DEPTH = 32
# Counted with aliases expanded.
CONFIG_VALUES = 100_000
JOBS = 10_000
LAUNCHES_PER_ENTRY = 1_000
UPLOAD_BYTES = 1 << 30
UPLOAD_FILES = 100_000
OUTPUT_BYTES = 256 << 20
REPORT_BYTES = 16 << 20
# All the buffers of a launch that has a reference.
COMPARED_BYTES = 1 << 30
# What one job can bring back.
RETURNED_BYTES = 4 << 30
RETURNED_FILES = 100_000
TESTS = 2_000_000
# What the `setup` of a suite with secrets may export. Linux takes 128 KiB in one variable.
EXPORTED_BYTES = 120 << 10
ITEM_CHARACTERS = 1_000
RESULT_BYTES = 256 << 20
MATRIX_JOBS = 256
# For one target.
MACHINES = 64
METRICS_BYTES = 256 << 20
# Of one job.
METRICS = 10_000
FINDINGS = 200
# Of a comparison. A change needs the fewest rounds to be suspected, and as many to be confirmed.
FEWEST_ROUNDS = 6
ROUNDS = 1_000


def describe_bytes(count: int) -> str:
    for shift, unit in ((30, "GiB"), (20, "MiB"), (10, "KiB")):
        if count >> shift:
            return f"{count / (1 << shift):.4g} {unit}"
    return f"{count} B"
