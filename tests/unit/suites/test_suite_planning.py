"""Which suites' jobs run, and what containers are told."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpuci.config.load import parse_project
from gpuci.devices.gpu import Gpu
from gpuci.errors import GpuciError
from gpuci.jobs.selection import Selection
from gpuci.machine.container_choice import ImageChoice
from gpuci.suites.plan import plan_suites
from gpuci.suites.report_locks import overlap
from gpuci.worker import container_flags
from gpuci.worker.protocol import ContainerSpec

TARGETS = [{"name": "h100", "host": "a", "gpu": "H100"}, {"name": "mi300", "host": "b"}]


def plan(*suites, top=None, **selection):
    named = [{"name": f"s{n}", "run": "x $GPUCI_ITEM", **each} for n, each in enumerate(suites)]
    text = json.dumps({"targets": TARGETS, "suites": named, **(top or {})}, indent=1)
    config = parse_project(text.encode(), "gpuci.yml", Path()).config
    chosen = Selection(targets=config.targets, known_targets=config.targets, **selection)
    return plan_suites(config, chosen, lambda suite: suite.items)


def ids(planned):
    return [job.id.removeprefix("run:") for job in planned.jobs]


def test_each_job_left_out_has_its_reason():
    suites = [{"tags": "a", "targets": "H100"}, {"tags": ["a", "slow"]}, {"level": 2}, {}]
    planned = plan(*suites, tags=["a"], skipped_tags=["slow"])
    assert ids(planned) == ["s0@h100"]
    assert [each.reason for each in planned.left_out] == [
        *("it is only for h100", "it is tagged slow"),
        *("it is level 2, and this run is level 1", "it is not tagged a"),
    ]


def test_a_named_suite_runs_at_its_own_level_unless_one_is_given():
    assert {job.level for job in plan({"level": 3}, names=["s0"]).jobs} == {3}
    assert plan({"level": 3}, names=["s0"], level=2).jobs == []


def test_a_variable_from_the_command_line_replaces_an_axis():
    suite = {"matrix": {"PY": ["3.10", "3.11"], "DEP": ["pinned", "head"]}, "targets": "h100"}
    assert ids(plan(suite, env={"DEP": "abc"})) == ["s0[3.10,abc]@h100", "s0[3.11,abc]@h100"]


def test_what_is_needed_runs_beside_its_user_or_on_its_own_target():
    suites = [{"targets": "cpu", "level": 9}, {"needs": "s0"}, {"needs": "s1", "targets": "mi300"}]
    planned = plan(*suites, names=["s2"])
    assert (ids(planned), len(planned.left_out)) == (["s0@cpu", "s1@mi300", "s2@mi300"], 1)


@given(st.integers(1, 7), st.permutations(list("abcdefgh")))
def test_shards_cover_every_job_once(count, listed):
    suites = [{"items": list("vwxyz")}, {"matrix": {"N": [1, 2]}}, {"items_from": "ls"}]

    def jobs(shard, order):
        planned = plan(*suites, shard=shard).jobs
        return [
            each.id
            for job in planned
            for each in (job.for_items(order) if job.suite.items_from else [job])
        ]

    shares = [jobs((n + 1, count), listed[n:] + listed[:n]) for n in range(count)]
    assert sorted(each for share in shares for each in share) == sorted(jobs((1, 1), listed))


@pytest.mark.parametrize(
    ("suites", "message"),
    [
        ([{"needs": "s1"}, {"needs": "s0"}], "s0 needs s1 needs s0"),
        ([{"needs": "s00"}], "Did you mean `s0`"),
        ([{"secrets": "GITHUB_TOKEN"}], "gpuci's own credentials"),
        ([{"secrets": "A", "env": {"A": "x"}}], "no secret"),
        ([{"items": "*", "run": "pytest"}], "GPUCI_ITEM"),
        ([{"items": "*", "junit": "r.xml"}], "would all write r.xml"),
        ([{"gpus": "some"}], "Give 0, a number, or all"),
        ([{"run": " "}], "would pass"),
        ([{"matrix": {"A": []}}], "one value or more"),
        ([{"matrix": {name: list(range(10)) for name in "ABCDE"}}], "the limit"),
        ([{"matrix": {"A": ["1,2", "1"], "B": ["3", "2,3"]}}], "two jobs are called"),
        ([{"targets": "v100"}], "no target matches `v100`"),
        ([{"container": "--privileged"}], "not the name of an image"),
        ([{"container": {"image": {"dev": "a"}}}], "no image for the branch"),
        ([{"container": {"shm_size": "1g"}}], "has no `image`"),
    ],
)
def test_a_mistake_is_named(suites, message):
    with pytest.raises(GpuciError, match=message):
        plan(*suites)


def test_container_settings_add_up_and_the_override_spares_those_kept_out():
    top = {"container": {"image": "py:$PY", "options": "--a", "shm_size": "1g"}}
    suites = [{"container": {"options": "--b"}, "env": {"PY": "3.12"}}, {"container": False}]
    inside, _, outside, _ = (job.container for job in plan(*suites, top=top).jobs)
    assert (inside.image, inside.options, inside.shm_size) == ("py:3.12", ("--a", "--b"), 1 << 30)
    assert outside is None
    overridden = plan(*suites, top=top, images=ImageChoice("mine")).jobs
    assert [job.container and job.container.image for job in overridden[::2]] == ["mine", None]


def spec(kind, **more):
    plain = {"shared": ["/run"], "root": "/", "mounts": [], "options": [], "shm_size": None}
    plain |= {"program": kind, "image": "image", "rootless": False, "devices_file": None}
    return ContainerSpec(kind=kind, **plain | more)


def test_each_engine_is_given_only_the_jobs_nvidia_gpus():
    gpus = [
        {"id": id, "vendor": "cuda", "mask": {"CUDA_VISIBLE_DEVICES": id}}
        for id in ("GPU-a", "MIG-b")
    ]
    devices = {
        kind: container_flags.devices_for(gpus, spec(kind))
        for kind in ("docker", "podman", "apptainer")
    }
    assert [each.flags for each in devices.values()] == [
        ["--gpus", '"device=GPU-a,MIG-b"'],
        ["--device=nvidia.com/gpu=GPU-a", "--device=nvidia.com/gpu=MIG-b"],
        ["--nv"],
    ]
    assert devices["apptainer"].env == {"CUDA_VISIBLE_DEVICES": "GPU-a,MIG-b"}


def numbered(*numbers):
    gpus = [Gpu("cuda", n, f"GPU-{n}", "", "", None, by_index=True) for n in numbers]
    return [{"id": gpu.uuid, "vendor": "cuda", "mask": gpu.mask} for gpu in gpus]


@pytest.mark.parametrize(
    ("seen", "mask"),
    [
        ({0: 1, 1: 3}, "1,0"),
        ({0: 0, 1: 1, 2: 2, 3: 3}, "3,1"),
        ({0: 0, 1: 1, 3: 3}, "GPU-3,GPU-1"),
    ],
)
def test_a_containers_mask_counts_the_gpus_that_it_sees(seen, mask):
    devices = container_flags.devices_for(numbered(3, 1), spec("docker"))
    checked = "".join(f"GPU {index}: H100 (UUID: GPU-{n})\n" for index, n in seen.items())
    assert devices.masks_inside(checked)["CUDA_VISIBLE_DEVICES"] == mask


def test_under_wsl_podman_asks_for_all_gpus(tmp_path, monkeypatch):
    monkeypatch.setattr(container_flags, "WSL_DEVICE", tmp_path)
    devices = container_flags.devices_for(numbered(1, 2), spec("podman"))
    assert devices.flags == ["--device=nvidia.com/gpu=all"]
    assert devices.env == {"CUDA_VISIBLE_DEVICES": "GPU-1,GPU-2"}


def test_a_jetsons_uuid_goes_to_neither_the_engine_nor_cuda():
    gpu = Gpu("cuda", 0, "54d0709b-558d", "Orin (nvgpu)", "540.4.0", "sm_87")
    gpus = [{"id": gpu.uuid, "vendor": "cuda", "mask": gpu.mask}]
    devices = container_flags.devices_for(gpus, spec("docker"))
    assert (devices.flags, devices.env["CUDA_VISIBLE_DEVICES"]) == (["--gpus", "all"], "0")


def test_an_amd_container_gets_its_render_node_and_a_mask_that_counts_from_it(
    tmp_path, monkeypatch
):
    for node in range(4):
        (tmp_path / str(node)).mkdir()
        facts = f"simd_count {node}\nlocation_id {node * 256}\ndrm_render_minor {127 + node}\n"
        (tmp_path / f"{node}/properties").write_text(facts)
    monkeypatch.setattr(container_flags, "KFD_NODES", tmp_path)
    monkeypatch.setenv("ROCR_VISIBLE_DEVICES", "0,2")
    gpus = [{"id": "GPU-1", "vendor": "hip", "location": 768, "mask": {"HIP_VISIBLE_DEVICES": "1"}}]
    listed = tmp_path / "devices"

    def devices():
        return container_flags.devices_for(gpus, spec("docker", devices_file=str(listed)))

    assert devices().flags[:2] == ["--device=/dev/kfd", "--device=/dev/dri/renderD130"]
    assert devices().env == {"HIP_VISIBLE_DEVICES": "0"}
    assert all(flag.removeprefix("--group-add=").isdigit() for flag in devices().flags[2:])
    listed.write_text("--device /dev/dri/renderD128\n--device /dev/dri/renderD130\n")
    assert devices().flags[1:5] == listed.read_text().split()
    assert devices().env == {"HIP_VISIBLE_DEVICES": "1", "ROCR_VISIBLE_DEVICES": "0,2"}


def test_under_a_rootful_engine_the_container_runs_as_the_user(monkeypatch):
    monkeypatch.setattr("os.geteuid", lambda: 1234)
    monkeypatch.setattr("os.getegid", lambda: 99)
    for rootless, user in ((False, "--user=1234:99"), (True, "--user=0:0")):
        settings = spec("docker", rootless=rootless)
        assert user in container_flags.engine_flags(settings, container_flags.Devices(), False)


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("out/*.xml", "out/b.xml", True),
        ("out", "out/deep/b.xml", True),
        ("**/test.xml", "a/b/test.xml", True),
        ("out/a*.xml", "out/*b.xml", True),
        ("out/a-*.xml", "out/b-*.xml", False),
        ("*.xml", "out/b.xml", False),
        ("a/**/test.xml", "b/**/test.xml", False),
    ],
)
def test_which_report_patterns_overlap(one, other, expected):
    assert overlap(one, other) == overlap(other, one) == expected
