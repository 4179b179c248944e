"""The end of a job's output, as reports show it."""

from gpuci.jobs.log import Output


def test_the_runtimes_marks_neither_show_nor_crowd_out_the_output(tmp_path):
    marks = "".join(f"gpuci: mark 24525.{number}\n" for number in range(1000))
    size = (log := tmp_path / "log").write_text(f"the cause\n{marks}")
    assert Output(log, 0, size).tail() == "the cause"
