"""Each side runs its own code, or the comparison is an error."""

import subprocess
import sys

import pytest

from support.components import python38
from support.gpu_host import GpuHost
from support.results import WRITE_TIME, verdicts

IMPORT = "T=$(python -c 'import pkg; print(pkg.T)')"
LIBRARY = "int t() { return %d; }"
LOAD = "T=$(python -c 'import ctypes, sys; print(ctypes.CDLL(sys.argv[1]).t())' %s)"


def timed(run, **keys):
    return {"run": f"{run}; {WRITE_TIME}", "metrics": "m.json", **keys}


def ten_times_slower(project, *suites, **config):
    project.suites(*suites, **config)
    ignored = "m.json\n.venv\n__pycache__\n*.so\ndata"
    project.write({"src/pkg.py": "T = 1", "t.c": LIBRARY % 1, ".gitignore": ignored})
    project.commit()
    project.write({"src/pkg.py": "T = 10", "t.c": LIBRARY % 10})


def make_venv(folder):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    return next(folder.glob("lib/*/site-packages"))


def build_library(project, path):
    subprocess.run(["gcc", "-shared", "-fPIC", project.path / "t.c", "-o", path], check=True)


def error_of(outcome):
    job = outcome.jobs["s0"]
    assert (outcome.code, job["status"]) == (1, "error"), outcome.stdout
    return job["message"]


@pytest.fixture
def site(project):
    """Of an environment outside the checkout, which is on the PATH."""
    project.env["PATH"] = f"{project.base}/venv/bin:{project.env['PATH']}"
    project.env["SITE"] = str(site := make_venv(project.base / "venv"))
    return site


@pytest.mark.parametrize("where", ["local", "ssh"])
def test_an_editable_install_of_the_checkout(project, site, request, where):
    (site / "pkg.pth").write_text(f"{project.path}/src")
    sshd = request.getfixturevalue("sshd") if where == "ssh" else None
    targets = {"targets": [sshd.target(python=python38())]} if sshd else {}
    ten_times_slower(project, timed(IMPORT), **targets)
    message = error_of(project.run_suites("--base=main"))
    assert message.startswith("the base read the head's src/pkg.py, so both sides may run the same")
    assert "$GPUCI_PREFIX" in message


def test_a_copy_that_was_installed_beforehand(project, site):
    ten_times_slower(project, timed(IMPORT))
    (site / "pkg.py").write_text("T = 10")
    assert "a copy of the head's src/pkg.py" in error_of(project.run_suites("--base=main"))


@pytest.mark.parametrize(("run", "file"), [(LOAD % "$SITE/_t.so", "_t.so"), (IMPORT, "pkg.py")])
def test_what_pip_installed_from_the_checkout_at_any_time(project, site, run, file):
    ten_times_slower(project, timed(run))
    build_library(project, site / "_t.so")
    (site / "pkg.py").write_text("T = 5")
    (record := site / "pkg-1.dist-info").mkdir()
    (record / "RECORD").write_text("_t.so,sha256=abc,1\npkg.py,,\n")
    (record / "direct_url.json").write_text(f'{{"url": "{project.path.as_uri()}"}}')
    assert f"{file}, which was installed from the head" in error_of(
        project.run_suites("--base=main")
    )


def test_a_library_that_the_head_built(project, site):
    ten_times_slower(project, timed(LOAD % f"{project.path}/t.so"))
    build_library(project, project.path / "t.so")
    assert "read the head's t.so" in error_of(project.run_suites("--base=main"))


@pytest.mark.extended
@pytest.mark.parametrize("how", ["cp src/pkg.py $SITE", "echo $PWD/src > $SITE/pkg.pth"])
def test_set_ups_that_install_to_one_place_leave_the_heads_there(project, site, how):
    ten_times_slower(project, timed(IMPORT, setup=how))
    assert "both sides install to one place" in error_of(project.run_suites("--base=main"))
    after = [project.base / "venv/bin/python", "-c", "import pkg; print(pkg.T)"]
    assert subprocess.check_output(after) == b"10\n"


def test_a_needed_suite_that_builds_to_one_place(project, site):
    wait = "[ $GPUCI_SIDE = head ] || until [ -e $HOME/t.so ]; do sleep 0.1; done"
    build = {"run": f"{wait}; gcc -shared -fPIC t.c -o t.so; mv t.so $HOME"}
    ten_times_slower(project, timed(LOAD % "$HOME/t.so", needs="s1"), build)
    assert "both sides install to one place" in error_of(project.run_suites("--base=main"))


@pytest.mark.extended
def test_what_is_harmless_is_no_error(project, site):
    """Others read the head's files meanwhile, and the base shares data, a cache and a package."""
    reader = {"run": 'until [ -s "$TRACE" ]; do cat src/pkg.py; sleep 0.01; done'}
    setup = "[ -e $SITE/dep.py ] || echo > $SITE/dep.py; echo $GPUCI_SIDE > $HOME/last-build.log"
    setup += "; echo weights > $HOME/downloaded"
    shares = (
        f"cat ~/downloaded {project.path}/data/in {project.path}/.gitignore; python -c 'import dep'"
    )
    tells = '[ $GPUCI_SIDE = head ] || echo >> "$TRACE"'
    suite = timed(f"{shares}; {IMPORT}; {tells}", setup=setup, env={"PYTHONPATH": "src"})
    GpuHost(project, 2)
    ten_times_slower(project, suite, reader)
    project.write({"data/in": "1"})
    assert verdicts(project.run_suites("--base=main").jobs["s0"]) == {"t": "slower"}


@pytest.mark.extended
@pytest.mark.parametrize("activated", ["by setup", "beforehand"])
def test_a_virtual_environment_in_the_checkout_serves_both_sides(project, activated):
    site = make_venv(project.path / ".venv")
    (site / "dep.py").write_text("")
    (site / "__editable__.pkg.pth").write_text(f"{project.path}/src")
    tool = project.path / ".venv/bin/tool"
    tool.write_text(f"#!{tool.with_name('python')}\nimport dep, pkg; print(pkg.T)")
    tool.chmod(0o755)
    install = "python -c \"import site; open(site.getsitepackages()[0] + '/$GPUCI_SIDE', 'w')\""
    if activated == "by setup":
        install = f"source .venv/bin/activate; {install}"
    else:
        project.env["PATH"] = f"{tool.parent}:{project.env['PATH']}"
    ten_times_slower(project, timed("T=$(tool)", setup=install))
    assert verdicts(project.run_suites("--base=main").job) == {"t": "slower"}
    assert ((site / "head").exists(), (site / "base").exists()) == (True, False)


def test_a_set_up_that_updates_submodules(project):
    (library := project.base / "library").mkdir()
    project.git("init", "--quiet", cwd=library)
    project.git("commit", "--quiet", "--allow-empty", "--message", "Start", cwd=library)
    project.git("init", "--quiet")
    project.git("submodule", "--quiet", "add", library, "lib")
    ten_times_slower(project, timed("T=$(tr -dc 0-9 < t.c)", setup="git submodule update --init"))
    assert verdicts(project.run_suites("--base=main").job) == {"t": "slower"}


def test_the_base_can_ask_git_for_its_version(project):
    ten_times_slower(project, timed("T=$(git describe --tags --dirty | tr -d v | sed s/-dirty/0/)"))
    project.git("tag", "v1")
    benchmark = project.run_suites("--base=main").job["benchmarks"][0]
    assert (benchmark["base_value"], benchmark["median_ms"]) == (0.001, 0.01)


@pytest.mark.extended
@pytest.mark.parametrize(
    ("keys", "lacking"),
    [
        (timed("T=$(cat data/in)"), "data/in"),
        (timed("T=1", setup="test -d data"), "data"),
        (timed("T=$(cat data/in)", setup="mkdir -p data/out"), "all that git does not hold"),
        (timed("T=$(cat ../beside)"), "all that git does not hold"),
    ],
)
def test_a_base_that_lacks_what_git_does_not_hold(project, keys, lacking):
    ten_times_slower(project, keys)
    project.write({"data/in": "1", "../beside": "1"})
    message = error_of(project.run_suites("--base=main"))
    assert "nor can the head in such a copy" in message
    assert f"A copy lacks {lacking}" in message
    assert project.leftovers() == []


def test_a_head_that_only_skips_in_the_copy_does_not_put_the_blame_on_the_base(project):
    case = '<testsuite><testcase name="a">%s</testcase></testsuite>'
    project.write({"ran.in": case % "", "skipped.in": case % "<skipped/>"})
    run = (
        "if [ -e data/in ]; then cp ran.in r.xml; "
        "else cp skipped.in r.xml; [ $GPUCI_SIDE = head ]; fi; T=1"
    )
    ten_times_slower(project, timed(run, junit="r.xml"))
    project.write({"data/in": "1"})
    assert "A copy lacks data/in" in error_of(project.run_suites("--base=main"))


@pytest.mark.parametrize("keys", [{"matrix": {"V": ["a", "b"]}}, {"items_from": "echo a; echo b"}])
def test_one_jobs_broken_base_does_not_excuse_anothers_copy(project, keys):
    run = "case $V$GPUCI_ITEM in a) grep -q 10 t.c;; b) sleep 1; cat data/in;; esac; T=1"
    ten_times_slower(project, timed(run, **keys))
    project.write({"data/in": "1"})
    outcome = project.run_suites("--base=main")
    assert (outcome.code, list(outcome.statuses.values())) == (1, ["pass", "error"])


def test_control_runs_take_turns(project):
    in_copy = f'test "$GPUCI_PROJECT" = {project.path} || (echo in; sleep 1; echo out) >>$TRACE'
    run = f"grep -q 10 t.c; {in_copy}; T=$GPUCI_ITEM"
    ten_times_slower(project, timed(run, items_from="echo 1; echo 2"))
    assert project.run_suites("--base=main").code == 0
    assert (project.base / "processes").read_text().split() == ["in", "out"] * 2
    assert project.leftovers() == []


def test_the_control_run_keeps_to_the_command_lines_deadline(project):
    ten_times_slower(project, timed("grep -q 10 t.c; sleep 0.2; T=1"), deadline="0.1s")
    outcome = project.run_suites("--base=main", "--deadline=10m")
    assert (outcome.code, outcome.job["base"]["state"]) == (0, "broken")


def test_a_broken_base_is_to_blame_although_it_looks_for_ignored_files(project):
    ten_times_slower(project, timed("cat data/optional || true; grep -q 10 t.c; T=1"))
    project.write({"data/optional": ""})
    outcome = project.run_suites("--base=main")
    assert (outcome.code, outcome.job["base"]["state"]) == (0, "broken")


def test_a_base_that_does_without_an_ignored_library(project, site):
    ten_times_slower(project, timed(f"{LOAD % './t.so'} || T=100"))
    build_library(project, project.path / "t.so")
    assert "the base's copy lacks t.so" in error_of(project.run_suites("--base=main"))


@pytest.mark.extended
@pytest.mark.parametrize("build", ["true", "[ $HOME/t.so -nt t.c ]", "[ $GPUCI_SIDE = head ]"])
def test_a_library_outside_the_checkout_that_only_one_side_builds(project, site, build):
    run = f"{build} || gcc -shared -fPIC t.c -o $HOME/t.so; {LOAD % '$HOME/t.so'}"
    ten_times_slower(project, timed(run))
    if "-nt" not in build:
        build_library(project, project.base / "t.so")
    assert f"{project.base}/t.so" in error_of(project.run_suites("--base=main"))


@pytest.mark.extended
def test_a_library_that_each_run_builds_again_is_its_own(project, site):
    run = f"gcc -shared -fPIC t.c -o $HOME/t.so; {LOAD % '$HOME/t.so'}"
    ten_times_slower(project, timed(run))
    assert verdicts(project.run_suites("--base=main").job) == {"t": "slower"}


def test_a_project_deep_in_its_repository_with_an_environment_that_is_not_ignored(project):
    suite = {"name": "s0", **timed("T=$(cat time)", setup="source .venv/bin/activate")}
    project.write({"a/b/gpuci.yml": {"suites": suite}, "a/b/time": "1"})
    project.commit()
    project.write({"a/b/time": "10", "a/b/.venv/bin/activate": ""})
    outcome = project.run_suites("--base=main", cwd=project.path / "a/b")
    assert (verdicts(outcome.job), project.leftovers()) == ({"t": "slower"}, [])


def test_a_base_that_cannot_be_watched_is_never_called_the_same(project):
    """As one that uses sudo, it fails while it is watched."""
    unwatched = "grep -q 'NoNewPrivs:.0' /proc/self/status"
    if subprocess.run(unwatched, shell=True).returncode:
        pytest.skip("nothing can gain privileges here")
    ten_times_slower(project, timed(f"{unwatched}; T=1"), timed("T=1", setup=unwatched))
    outcome = project.run_suites("--base=main")
    assert "Take any sudo out of `run`" in error_of(outcome)
    (each,) = outcome.jobs["s1"]["benchmarks"]
    assert (each["verdict"], "could not watch" in each["reason"]) == ("inconclusive", True)


@pytest.mark.extended
def test_a_kernel_files_base_gets_its_own_headers_and_never_the_heads_libraries(project, gpu):
    source = '#include <t.h>\nextern "C" int t();\nint main() { gpuci_record_time(T, "t"); }'
    project.env["CPATH"] = f"{project.path}/include"
    project.write({"k.cu": source, "include/t.h": "#define T 1", ".gitignore": "*.so"})
    project.write({"t.c": LIBRARY % 1})
    project.commit()
    project.write({"include/t.h": "#define T 10"})
    assert verdicts(project.test("--base=main").job) == {"t": "slower"}

    project.write({".gitignore": "*.so\nmade.h", "include/made.h": ""})
    project.write({"include/t.h": '#include "made.h"\n#define T 1'})
    project.commit()
    assert "its copy lacks include/made.h" in project.test("--base=main").job["message"]

    build_library(project, project.path / "libt.so")
    project.env["LD_LIBRARY_PATH"] = str(project.path)
    project.write({"include/t.h": "#define T t()"})
    gpu.configure(kernels={"files": "k.cu", "flags": "-L. -lt"})
    project.commit()
    job = project.test("--base=main", "--force-compare").job
    assert (job["status"], "its copy lacks libt.so" in job["message"]) == ("error", True)
