import json
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML

from gpuci import limits
from gpuci.config.expressions import evaluate
from gpuci.config.load import parse_project
from gpuci.config.schema import json_schema
from gpuci.errors import GpuciError
from support.components import EXAMPLES, REPOSITORY

# Every key that gpuci 0.1.1 took.
OLD_CONFIG = """\
targets:
  - name: box
    gpu: 4090
    host: gpu.example.com
    user: ci
    port: "2222"
    key: ~/.ssh/id_ed25519
  - {name: pod, provider: RunPod, gpu: NVIDIA RTX 4090, gpu_count: 2, volume_size: 40, image: a/b:1}
  - {name: lam, provider: lambdalabs, gpu: gpu_1x_a10, region: us-east-1, ssh_key_name: k}
  - {name: vast, provider: VASTAI, gpu: RTX_4090, min_gpu_ram: 16, max_price: 0.5, image: c}
  - {name: fluid, provider: fluidstack, gpu: H100, ssh_key_name: k}
  - {name: brev, provider: brev, gpu: A100, instance_name: mine}
nvcc_flags:
  - -O3
  - "-Xcompiler -Wall"
warmup_runs: 0
benchmark_runs: 20
timeout: 60
"""
LAUNCH = "kernels:\n- files: a.cu\n  launches:\n  - kernel: k\n    grid: 1\n    block: 1\n    "


def parse(text):
    content = text if isinstance(text, bytes) else text.encode()
    return parse_project(content, "gpuci.yml", Path("/project")).config


def problem(text):
    with pytest.raises(GpuciError) as caught:
        parse(text)
    return str(caught.value)


def test_an_old_config():
    config = parse(OLD_CONFIG)
    box = config.targets[0]
    assert (box.provider, box.gpu, box.port) == ("ssh", "4090", 2222)
    assert box.key == str(Path.home() / ".ssh/id_ed25519")
    assert [each.provider for each in config.targets[1:]] == [
        "runpod",
        "lambdalabs",
        "vastai",
        "fluidstack",
        "brev",
    ]
    assert config.nvcc_flags == ["-O3", "-Xcompiler", "-Wall"]
    assert (config.warmup_runs, config.benchmark_runs, config.timeout) == (0, 20, 60)


@pytest.mark.parametrize("text", ["", "# nothing\n", "---\n", "targets:\ntimeout: ~\n"])
def test_defaults(text):
    config = parse(text)
    assert (config.nvcc_flags, config.warmup_runs, config.benchmark_runs, config.timeout) == (
        ["-O3"],
        3,
        10,
        120,
    )


@pytest.mark.parametrize(
    "saved",
    [
        OLD_CONFIG.replace("\n", "\r\n").encode(),
        OLD_CONFIG.encode("utf-8-sig"),
        OLD_CONFIG.encode("utf-16"),
        f"---\n{OLD_CONFIG}...\n".encode(),
    ],
)
def test_how_it_was_saved_makes_no_difference(saved):
    assert parse(saved) == parse(OLD_CONFIG)


def test_anchors():
    config = parse(
        "login: &login {host: a, user: ci}\ntargets:\n- {<<: *login, name: x}\n"
        "- {user: me, <<: [*login], name: y}"
    )
    assert [(each.host, each.user) for each in config.targets] == [("a", "ci"), ("a", "me")]


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("2m", 120),
        ("90s", 90),
        ("1h30m", 5400),
        ("1.5", 1.5),
        ("2 minutes", 120),
        ("500ms", 0.5),
        ("1M 5S", 65),
        ("01:30:00", 5400),
        ("1d", 86400),
    ],
)
def test_durations(text, seconds):
    assert parse(f"timeout: {text}").timeout == seconds


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("provider: slurm, gpu_count: 0", "gpu_count: found `0`"),
        ("provider: slurm, gpus: 2", "Did you mean `gpu_count`?"),
        ("provider: slurm, flags: --time=5", "Use `time_limit`"),
        ("provider: aws", "`infra: aws`"),
        ("provider: kubernetes, resources: {amd.com/gpu: 2}", "give this as `gpu_count`"),
        ("provider: runpod, max_cost: 0", "max_cost: found `0`"),
        ("provider: runpod, disk_size: 0", "disk_size: found `0`"),
        ("provider: vastai, min_gpu_ram: 24000", "min_gpu_ram: found `24000`"),
        ("provider: brev, instance_name: mine, count: 2", "for machines that gpuci rents"),
    ],
)
def test_mistakes_in_a_cluster_or_cloud(keys, words):
    with pytest.raises(GpuciError) as raised:
        parse(f"targets: {{name: t, {keys}}}")
    assert words in str(raised.value)


def test_sizes_and_prices_take_their_units():
    keys = "disk_size: 100GB, min_gpu_ram: 24 GiB, max_price: $0.50"
    (target,) = parse(f"targets: {{name: t, provider: vastai, {keys}}}").targets
    assert (target.disk_size, target.min_gpu_ram, target.max_price) == (100, 24, 0.5)


def test_one_value_for_a_list():
    config = parse(
        "nvcc_flags: -O3 -g\nkernels: {files: a.cu, args: -n 'two words', env: {V: 1.10, B: no}}"
    )
    assert config.nvcc_flags == ["-O3", "-g"]
    (entry,) = config.kernels
    assert (entry.files, entry.args, entry.env) == (
        ["a.cu"],
        ["-n", "two words"],
        {"V": "1.10", "B": "no"},
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\nbenchmark_run: 3", "2: benchmark_run: unknown key. Did you mean `benchmark_runs`?"),
        ("targets:\n- name: a\n  hots: b", "3: targets[0].hots: unknown key. Did you mean `host`?"),
        (
            "targets:\n- name: a\n  provider: local\n  host: b",
            "4: targets[0].host: unknown key. It belongs to `provider: ssh` or `slurm`.",
        ),
        (
            "targets:\n- name: a\n  provider: runpid",
            "3: targets[0].provider: there is no provider `runpid`. Did you mean `runpod`?",
        ),
        (
            "targets:\n- {name: a, host: b}\n- {name: a, host: c}",
            "3: targets[1].name: an earlier target is also called `a`",
        ),
        ("targets:\n- name: a", "2: targets[0]: `host` is missing"),
        (
            "targets:\n- name: a\n  host: b\n  port: high",
            "4: targets[0].port: found `high`, but this must be a whole number.",
        ),
        (
            "targets: {name: a, host: -oProxyCommand=x}",
            "1: targets.host: `-oProxyCommand=x` is not a name",
        ),
        ("targets: {name: a, host: 'b:22'}", "1: targets.host: `b:22` includes a port"),
        ("targets: {name: cpu, host: b}", "1: targets.name: this name is kept for the CPU"),
        ("targets: [a]", "1: targets[0]: found `a`, but this must be `key: value` lines."),
        ("benchmark_runs: 0", "1: benchmark_runs: `0` is not a number of runs"),
        (
            "warmup_runs: -1",
            "1: warmup_runs: found `-1`, but this must be greater than or equal to 0.",
        ),
        ("timeout: 2 weeks", "1: timeout: `2 weeks` is not a length of time"),
        ("timeout: 1 000", "1: timeout: `1 000` is not a length of time"),
        ("timeout: 1\ntimeout: 2", "2: `timeout` is already set on line 1"),
        ("nvcc_flags: -DA='b", "1: nvcc_flags: a quote is never closed"),
        (
            "kernels:\n- files: *.cu",
            "2: `*.cu` names no earlier anchor. If it is a glob, quote it.",
        ),
        ("kernels:\n- files: !a.cu", "2: YAML takes a leading ! for a tag"),
        (
            "kernels:\n- files: a\n  expect: (",
            "3: kernels[0].expect: `(` is not a regular expression",
        ),
        ("kernels:\n- files:\xa0a.cu", "2: this line has a no-break space"),
        ("archs: 80\ntimeout:\xa01\nkernels: a", "2: this line has a no-break space"),
        ("archs: [80, h1000]", "1: archs[1]: `h1000` is not an architecture. Did you mean `h100`?"),
        (
            "builds: {name: a, run: b, device_code: ../c}",
            "1: builds.device_code: `../c` is outside",
        ),
        ("kernels: {files: a, budget: {regs: 1}}", "1: kernels.budget.regs: unknown key. Did you"),
        ("```yaml\ntimeout: 1\n```", "1: YAML does not allow a leading `"),
        ("kernels:\n\t- a", "2: YAML does not allow a tab"),
        ("nvcc_flags: [a\n\n\ntimeout: 1", "1: this is not valid YAML"),
        ("- a", "1: found a list, but this must be `key: value` lines."),
        ("timeout: 1\n---\ntimeout: 2", "3: a second document"),
        (b"timeout: 1\n# caf\xe9\n", "2: this is not readable text"),
        (
            LAUNCH + "args:\n      a: {sise: 1}",
            "8: kernels[0].launches[0].args.a.sise: unknown key. Did you mean `size`?",
        ),
        (
            LAUNCH + "args: {a: {size: m}}\n    params: {n: 1}",
            "7: kernels[0].launches[0].args.a: `m` is not in `params`",
        ),
        (LAUNCH + "args: {a: {size: 3 / 2}}", "7: kernels[0].launches[0].args.a: `3 / 2` is 1.5"),
        (
            LAUNCH.replace("grid: 1", "grid: [ceil_div(4, 2)]"),
            "5: kernels[0].launches[0].grid: `ceil_div(4` is not arithmetic. Inside [...]",
        ),
        (
            LAUNCH.replace("kernel: k", "kernel: k); evil("),
            "4: kernels[0].launches[0].kernel: this is not a kernel's name",
        ),
        (
            LAUNCH + f"params: {{a: &l {list(range(99))}, b: *l, c: *l, d: *l}}",
            "7: kernels[0].launches[0].params: this makes 96,059,601 launches",
        ),
    ],
)
def test_a_problem_has_its_line_cause_and_fix(text, expected):
    assert problem(text).startswith(f"gpuci.yml:{expected}")


def test_a_pasted_private_key_is_not_repeated():
    message = problem(
        "targets:\n- name: a\n  host: b\n  key: -----BEGIN OPENSSH PRIVATE KEY----- s3cret"
    )
    assert "Save it in a file" in message
    assert "s3cret" not in message


def test_limits():
    assert "larger than 256 KiB" in problem("#" * (limits.CONFIG_BYTES + 1))
    assert "nested more than 32" in problem("a: " + "[" * 100_000)
    assert "nested more than 32" in problem(
        "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(2000))
    )
    laughs = "a0: &a0 x\n" + "".join(
        f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 10}]\n" for n in range(12)
    )
    assert "more than 100,000 values" in problem(laughs)
    assert "no earlier anchor" in problem("a: &a [*a]")


@given(
    st.integers(0, len(OLD_CONFIG)),
    st.integers(0, 12),
    st.text(":-[]{}&*!|>'\"%#<?\\ \n\t\0aé0", max_size=6),
)
def test_no_damage_causes_a_traceback(start, length, junk):
    text = OLD_CONFIG + LAUNCH + "args: {a: {size: 2, range: [0, 1]}}"
    try:
        parse(text[:start] + junk + text[start + length :])
    except GpuciError as error:
        assert str(error).startswith("gpuci.yml:")  # noqa: PT017


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("ceil_div(n, 32) * 2", 8),
        ("1 << 4", 16),
        ("-n // 3 % 5", 1),
        ("min(n, 2**3) / 16", 0.5),
        ("1e3", 1000),
    ],
)
def test_arithmetic(text, value):
    assert evaluate(text, {"n": 100}) == value


@pytest.mark.parametrize(
    "text",
    [
        "__import__('os')",
        "n.real",
        "[1]",
        "'a' * 9",
        "9**9**9",
        "1 << 10**9",
        "1 / 0",
        "1e999",
        "(-1) ** 0.5",
        "T + 1",
        "T",
        "1" * 999,
    ],
)
def test_all_else_is_refused(text):
    with pytest.raises(ValueError, match=r"arithmetic|large|zero|characters"):
        evaluate(text, {"n": 1, "T": "float"})


def test_the_schema_takes_what_gpuci_takes():
    validator = jsonschema.Draft202012Validator(json_schema())
    validator.check_schema(validator.schema)
    for text in (
        OLD_CONFIG,
        (EXAMPLES / "gpuci.yml").read_text(),
        "nvcc_flags: -O3\ntimeout: 2m\nkernels: a.cu\nbenchmark_runs: auto",
    ):
        validator.validate(YAML().load(text))
    for wrong in ({"timeuot": 1}, {"targets": [{"name": "a"}]}, {"benchmark_runs": 0}):
        assert not validator.is_valid(wrong)


def test_the_published_schema_is_current():
    published = json.loads((REPOSITORY / "docs/gpuci.schema.json").read_text())
    assert published == json_schema(), "run `make schema`"


@pytest.mark.parametrize("encode", [str.encode, lambda text: text.encode("utf-16")])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("suites:\n- name: é\n  run:\n    a\n    b", "3: suites[0].run"),
        ("suites:\n- name: s\n  run: a \\\n    b", "3: suites[0].run"),
        ("suites:\n- name: s\n  run: x\n  setup: 'a\n\n    b\n    c'", "4: suites[0].setup"),
        ('suites:\n  name: s\n  items_from: "a\\\\\n    b"', "3: suites.items_from"),
        ("x-a: &a\n  a\n  b\nbuilds: [{name: b, run: *a}]", "4: builds[0].run"),
        ("x-a: &a\n  run: a\n    b\nsuites: [{<<: *a, name: s}]", "2: suites[0].run"),
    ],
)
def test_a_script_whose_lines_yaml_would_join(text, place, line_end, encode):
    said = problem(encode(text.replace("\n", line_end)))
    assert f"gpuci.yml:{place}: YAML joins these lines" in said
    assert f"`{place.rpartition('.')[2]}: |`" in said


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("|\n    a\n    b", [["a"], ["b"]]),
        (">-\n    a\n    b", [["a", "b"]]),
        ("\n    a b", [["a", "b"]]),
        ("&anchor # why\n    a b", [["a", "b"]]),
        ("'a\n\n    b'", [["a"], ["b"]]),
        ("'\n    a b\n    '", [["a", "b"]]),
        ('"a \\\n    b"', [["a", "b"]]),
        ('"a\\n\n    b"', [["a"], ["b"]]),
    ],
)
def test_a_script_that_spans_lines_as_it_means_to(typed, words):
    (suite,) = parse(f"suites:\n- name: s\n  env:\n    A: x\n      y\n  run: {typed}").suites
    assert [line.split() for line in suite.run.splitlines()] == words
