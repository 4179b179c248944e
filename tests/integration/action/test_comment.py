"""The one comment, against a stand-in for GitHub's API."""

import json
import random
import threading
import time
from contextlib import closing

import pytest

from gpuci.github import comment, sections
from gpuci.github.api import Api, Refused
from gpuci.github.context import Context
from gpuci.github.sections import Section
from gpuci.reports import gfm, markdown
from support import results
from support.github import BOT, REPOSITORY, TOKEN, pull_request
from support.results import HOSTILE, Rendered, job, result


def section(leg, run=1, commit="c1", status="pass", legs=1, made=None):
    made = made or result(job("k.cu", status), title=f"{leg} of run {run}")
    parts = markdown.parts(made, sections.room_for_one_of(legs, made.passed), markdown.Links())
    return Section(leg, commit, run if isinstance(run, tuple) else (run, 1), made.passed, parts)


@pytest.fixture
def post(github, tmp_path):
    def post(section, event=None, sleep=None):
        """Returns the pauses that it made."""
        path = tmp_path / f"event-{threading.get_ident()}"
        path.write_text(json.dumps(event or pull_request()))
        context = Context.of({"GITHUB_EVENT_PATH": str(path), "GITHUB_REPOSITORY": REPOSITORY})
        pauses = []
        with closing(Api(github.url, TOKEN)) as api:
            comment.post(api, context, section, sleep or pauses.append)
        return pauses

    return post


@pytest.mark.parametrize("login", [BOT, "some-app[bot]", "a-person"])
def test_it_is_found_by_marker_and_author_on_a_later_page(github, post, login):
    github.login = login
    forged = github.add("stranger", sections.compose([section("x", run=99)]))["body"]
    for _ in range(230):
        github.add(None, "by a deleted account")
    post(section("a"))
    post(section("a", run=2, commit="c2", status="fail"))
    assert (len(github.comments), github.comments[100]["body"]) == (232, forged)
    assert "a of run 2" in github.comment
    assert "a of run 1" not in github.comment


def test_legs_share_it_and_an_older_run_never_replaces_a_newer(github, post):
    def shown():
        return [(each.leg, each.run) for each in sections.parse(github.comment)]

    post(section("a", run=5))
    post(section("b", run=5, status="fail"))
    assert shown() == [("b", (5, 1)), ("a", (5, 1))]
    assert "## ❌ 1 of 2 failed" in github.comment
    post(section("b", run=(5, 2)))
    post(section("b", run=(5, 1), status="fail"))
    post(section("c", run=4, commit="c0"))
    assert shown() == [("a", (5, 1)), ("b", (5, 2))]
    post(section("a", run=5, status="fail"))
    post(section("a", run=5))
    assert "1 of 2 failed" in github.comment
    post(section("a", run=6, commit="c2"))
    post(section("b", run=(5, 3)))
    assert shown() == [("a", (6, 1))]


def test_legs_that_write_at_once_all_end_up_in_one_comment(github, post):
    """In each round all have read before any writes, which is the worst that can happen."""
    legs, rounds = [f"leg{n}" for n in range(6)], threading.Condition()
    busy = set(legs)
    seeded = random.Random(1)
    github.before_write = lambda: time.sleep(0.05 + seeded.random() / 20)

    def leg(name):
        def wait_for_the_writers(_):
            with rounds:
                busy.discard(name)
                rounds.notify_all()
                rounds.wait_for(lambda: not busy)
            time.sleep(0.05)
            busy.add(name)

        try:
            post(section(name), sleep=wait_for_the_writers)
        finally:
            with rounds:
                busy.discard(name)
                rounds.notify_all()

    threads = [threading.Thread(target=leg, args=(name,)) for name in legs]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(each.leg for each in sections.parse(github.comment)) == legs


def test_it_waits_as_long_as_a_rate_limit_asks(github, post):
    limited = {"message": "API rate limit exceeded"}
    reset = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(int(time.time()) + 20)}
    github.troubles = [(429, limited, {"retry-after": "7", **reset}), (403, limited, reset)]
    github.troubles += [(403, {"message": "You have exceeded a secondary rate limit"}, {})]
    first, second, third, _ = post(section("a"))
    assert (first, 5 < second <= 21, third) == (7, True, 60)
    assert "a of run 1" in github.comment


@pytest.mark.parametrize(
    ("troubles", "said"),
    [
        ([(502, "Bad gateway", {})] * 4, "502"),
        ([(429, {"message": "Slow down"}, {"retry-after": "3600"})], "Slow down"),
        ([(200, {"login": BOT}, {}), (200, [1], {})], "no sense"),
        (
            [(200, {"login": BOT}, {}), (200, [], {"Link": '<http://127.0.0.1:9/>; rel="next"'})],
            "another address",
        ),
    ],
)
def test_it_gives_up_with_the_reason(github, post, troubles, said):
    github.troubles = troubles
    with pytest.raises(Refused, match=said):
        post(section("a"))


def test_after_a_forks_run_the_pull_request_is_looked_up_by_its_commit(github, post):
    earlier = {"id": 3, "event": "pull_request", "head_sha": "f00", "head_branch": "fix"}
    event = {"workflow_run": earlier | {"head_repository": {"full_name": "someone/kernels"}}}
    github.pulls = [{"number": 6, "head": {"label": "someone:fix", "sha": "newer"}}]
    with pytest.raises(Refused, match="no open pull request"):
        post(section("a"), event)
    github.pulls.append({"number": 7, "head": {"label": "someone:fix", "sha": "f00"}})
    post(section("a"), event)
    assert "a of run 1" in github.comment


@pytest.mark.parametrize(("legs", "told"), [(1, 1), (8, 8), (8, 1), (256, 256)])
def test_five_thousand_rows_fit(legs, told):
    """`told` is how many legs each expects, which knows nothing of other jobs' legs."""
    failed = (job(f"größe/{n}.cu", "fail", message=f"№ {n}", output="ü" * 999) for n in range(50))
    big = result(*(job(f"größe/{n}.cu") for n in range(50, 5000)), *failed)
    parts = section("x", made=big, legs=told).parts
    body = sections.compose([Section(f"l{n}", "c1", (1, 1), False, parts) for n in range(legs)])
    page = Rendered(body)
    assert gfm.size(body) <= 65_000
    assert page.prose.count("FAILED: 4950 passed, 50 failed") == legs
    assert "<pre>№ 0</pre>" in body
    if told == legs < 256:
        assert page.tables[0][1][3] == "❌ fail"
        assert f"{5001 - len(page.tables[0]):,} more rows" in page.prose


def test_no_text_can_pass_for_a_marker():
    ours = section("a", made=results.saying_everywhere(HOSTILE))
    assert sections.parse(sections.compose([ours]).replace("\n", "\r\n")) == [ours]


def test_a_wrong_guess_at_the_author_makes_no_second_comment(github, post):
    github.login = "some-app[bot]"
    github.troubles = [(403, {}, {}), (200, {"errors": []}, {})]
    post(section("a"))
    assert len(github.comments) == 1
