"""Secrets in text: how they may be spelled, and what must be left alone."""

import base64
import csv
import html
import io
import json
import random
import shlex
import subprocess
import textwrap
from itertools import pairwise
from urllib.parse import quote, quote_plus
from xml.sax.saxutils import quoteattr

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpuci.jobs.masking.masker import MaskedStream
from gpuci.jobs.secrets import Secrets
from gpuci.util.text import one_line

TOKEN = "made_up_value_0123456789abcdefghijklm"
ODD = "Zq7'k/9+x y\"é&<\\W%41😀!TAIL"
BODY = textwrap.wrap(base64.b64encode(random.Random(1).randbytes(3000)).decode(), 64)
KEY = "\n".join(["-----BEGIN MADE UP KEY-----", *BODY, "-----END MADE UP KEY-----", ""])

ESCAPES = {
    "url": quote,
    "url, all": lambda text: quote(text, safe=""),
    "form": quote_plus,
    "json": lambda text: json.dumps(text)[1:-1],
    "json, utf-8": lambda text: json.dumps(text, ensure_ascii=False)[1:-1].replace("/", "\\/"),
    "html": html.escape,
    "xml": lambda text: quoteattr(text)[1:-1].encode("ascii", "xmlcharrefreplace").decode(),
    "shlex": lambda text: shlex.quote(f" {text}")[2:-1],
    "repr": lambda text: repr(text)[1:-1],
    "ascii": lambda text: ascii(text)[1:-1],
    "bytes": lambda text: repr(text.encode())[2:-1],
}
INVISIBLE = [
    *("\x1b[0m", "\x1b[01;31m\x1b[K", "\x1b[?25l", "\x1b(B", "\x1b]8;;file:///a\x1b\\"),
    *("\x1b]0;title\x07", "\0", "\x07", "\r", "x\b", "\u200b", "#x1B[0m", "?[0m", "\\u001b[1m"),
]


def secrets_of(*values):
    env = {f"S{number}": value for number, value in enumerate(values)}
    return Secrets(env, env)


def streamed(secrets, data, cuts):
    stream, places = MaskedStream(secrets), [0, *sorted(cuts), len(data)]
    pieces = (stream.feed(data[a:b]) for a, b in pairwise(places))
    return b"".join(pieces) + stream.feed(b"", is_last=True)


def masked(secrets, text):
    """At once and a byte at a time, which must agree."""
    data = text.encode()
    assert streamed(secrets, data, range(len(data))).decode() == secrets.mask(text)
    return secrets.mask(text)


@pytest.mark.parametrize("outer", ESCAPES)
def test_one_escape_within_another(outer):
    secrets = secrets_of(ODD)
    for inner in ("url", "form", "json", "html", "xml", "shlex", "repr", "bytes"):
        assert masked(secrets, f"<{ESCAPES[outer](ESCAPES[inner](ODD))}>") == "<***>", inner
    assert masked(secrets, f"<{ESCAPES[outer](ODD)}>") == "<***>"


@given(st.text("ab9'\"\\/%&;+ <é€", min_size=2, max_size=12), st.sampled_from(list(ESCAPES)))
def test_any_secret_in_any_escape(middle, escape):
    secret = f"Q{middle}Z"
    assert masked(secrets_of(secret), f"({ESCAPES[escape](secret)})") == "(***)"


@given(st.randoms())
def test_each_character_escaped_in_its_own_way(chance):
    secret = "Zq7'k/9+x y\"é&<W😀!"
    ways = [
        *(escape for name, escape in ESCAPES.items() if name != "ascii"),
        lambda each: "".join(f"%{byte:02x}" for byte in each.encode()),
        lambda each: f"&#x{ord(each):X};",
        lambda each: f"\\U{ord(each):08x}",
    ]
    text = "".join(chance.choice(ways)(each) for each in secret)
    assert masked(secrets_of(secret), f"({text})") == "(***)"


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
@pytest.mark.parametrize("script", ['set -x; : "$S"', 'printf %q "$S"', "declare -p S"])
@pytest.mark.parametrize("secret", [ODD, "Q$a`b\t\x01 (c)*Z", "Qone\ntwoZ"])
def test_as_bash_quotes_it(secret, script, locale):
    command = ["bash", "--norc", "-c", f"exec 2>&1; {script}"]
    printed = subprocess.check_output(command, env={"S": secret, "LC_ALL": locale}, text=True)
    rest = masked(secrets_of(secret), printed).removeprefix("declare -x S=")
    assert rest.strip("+: $'\"\n") == "***"


@pytest.mark.parametrize("invisible", INVISIBLE)
@pytest.mark.parametrize("secret", [TOKEN, "hunt3r"])
def test_what_a_terminal_hides_does_not_split_a_secret(secret, invisible):
    secrets, text = secrets_of(secret), f"<{invisible.join(secret)}>"
    assert one_line(secrets.mask(text)) == "<***>"
    if "\b" not in invisible:  # by then, the character that it rubs out has been shown
        masked(secrets, text)


def test_a_colour_still_ends_and_a_link_is_masked_too():
    secrets = secrets_of(ODD)
    assert masked(secrets, f"\x1b[31m{ODD[:4]}\x1b[m{ODD[4:]}.") == "\x1b[31m***\x1b[m."
    assert masked(secrets, f"\x1b]8;;/?t={quote(ODD)}\x07a") == "\x1b]8;;/?t=***\x07a"


def test_joining_lines_does_not_make_a_secret():
    assert one_line(masked(secrets_of("one two six"), "<one\r\ntwo\nsix>")) == "<***>"


@pytest.mark.parametrize("encode", [base64.b64encode, base64.urlsafe_b64encode])
@pytest.mark.parametrize("width", [16, 76, 1000])
@pytest.mark.parametrize("secret", [TOKEN, ODD, "a?>~b?>~"])
def test_base64_at_any_offset(secret, width, encode):
    secrets = secrets_of(secret)
    for before in (0, 1, 2, 11, 52, 53, 54):
        for after in (b"", b"\n", b"more"):
            digits = encode(b"u" * before + secret.encode() + after).decode()
            text = "\r\n".join(digits[at : at + width] for at in range(0, len(digits), width))
            head, tail = masked(secrets, text).replace("\r\n", "").split("***")
            assert len(head) <= (8 * before + 5) // 6
            assert len(tail.rstrip("=")) <= (8 * len(after) + 10) // 6


def test_a_long_part_is_masked():
    secrets = secrets_of(TOKEN)
    for length in range(12, len(TOKEN)):
        assert masked(secrets, f"'{TOKEN[:length]}...{TOKEN[-length:]}'") == "'***'"
        assert masked(secrets, f"'{TOKEN[:length]}, {TOKEN[-length:]}'") == "'***, ***'"
    assert masked(secrets, f"<{TOKEN[5:25]}>") == "<***>"
    assert masked(secrets, f"'{TOKEN[:8]}... …{TOKEN[-9:]}'") == "'*** ***'"


@pytest.mark.parametrize("dots", ["...", "…"])
def test_any_eight_bytes_beside_dots_are_masked(dots):
    secrets = secrets_of(TOKEN)
    for start in range(len(TOKEN) - 7):
        part = TOKEN[start : start + 8]
        assert masked(secrets, f"<{dots}{part}> <{part}{dots}> {part}") == f"<***> <***> {part}"
    assert masked(secrets, f"'Bearer made{dots}{TOKEN[20:31]}{dots}") == "'Bearer made***"


@pytest.mark.parametrize("quote", ['"', "'"])
def test_a_doubled_quote(quote):
    csv.writer(row := io.StringIO(), quotechar=quote).writerow(["a", ODD, json.dumps(ODD)[1:-1]])
    assert masked(secrets_of(ODD), row.getvalue()).replace(quote, "") == "a,***,***\r\n"


@pytest.mark.parametrize(
    ("secret", "field"),
    [
        ('{"username": "ci", "password": "Xq7madeup99"}', "Xq7madeup99"),
        ('{"db": [{"clientSecret": ["made up"]}]}', "made up"),
        ('{"staging": "Xq7madeup99"}', "Xq7madeup99"),
        (json.dumps({"pass": ODD, "half": "pwd=\ud800made-up"}), ODD),
        (json.dumps({"inner": json.dumps({"pwd": "made-up"})}), "made-up"),
        ('{"url": "postgres://ci:made-up@db.invalid/x"}', "made-up"),
        ("Server=db;User Id=ci;Password=Zz9madeup;Encrypt=true", "Zz9madeup"),
        ("user: ci\npassword: 'made up'\n", "made up"),
        ("https://example.invalid/?a=b&token=made-up&c=d", "made-up"),
        ("ci-bot:Lp3madeup7", "Lp3madeup7"),
    ],
)
def test_a_secret_field_is_masked_by_itself(secret, field):
    assert masked(secrets_of(secret), f"<{field}> <{quote(field)}>") == "<***> <***>"


def test_an_ordinary_field_is_not_masked_by_itself():
    login = {
        "type": "service_account",
        "token_type": "Bearer",
        "region": "us-east-1",
        "database": "results",
        "password": "Xq7madeup99",
    }
    text = "Bearer service_account in us-east-1 has results. Opening the database..."
    assert masked(secrets_of(json.dumps(login)), text) == text


def test_a_key_of_many_lines():
    secrets = secrets_of(KEY)
    assert secrets.mask(KEY) == "***\n"
    assert secrets.mask(json.dumps(KEY)) == '"***\\n"'
    assert secrets.mask(" ".join(BODY)) == " ".join(["***"] * 63)
    assert secrets.mask(base64.encodebytes(KEY.encode()).decode()) == "***\n"
    assert secrets.mask(textwrap.indent("\n".join(BODY), "E  + ")) == "\n".join(["E  + ***"] * 63)
    assert streamed(secrets, KEY.encode(), range(0, len(KEY), 61)) == b"***\n"


def test_a_certificate_is_not_taken_for_part_of_a_key():
    secrets = secrets_of(f"MIIEvQIBADANBgkqhkiG9w0BAQEFAAS{BODY[0]}")
    public = "MIIBIjANBgkqhkiG9w0BAQEFAAOCAQ8A"
    assert secrets.mask(f"{public} {secrets.values['S0']}") == f"{public} ***"


def test_of_an_address_the_login_is_masked_and_the_host_is_not():
    secrets = secrets_of(f"https://me:{TOKEN}@pkgs.example.invalid/simple")
    assert masked(secrets, secrets.values["S0"]) == "***"
    assert masked(secrets, f"password {TOKEN}") == "password ***"
    plain = "https://me:****@pkgs.example.invalid/simple"
    assert masked(secrets, plain) == plain


@pytest.mark.parametrize(
    "line",
    [
        "made_up values, 0123456789 of them, and abcdefghijk m",
        "-----BEGIN MADE UP KEY----- is how it starts",
        "\x1b[32m100%\x1b[0m &amp; \\n %41 it's \\",
        "https://hooks.example.invalid/other",
        "commit 3f786850e387550fdab836ed7e6dc881de23001b is new",
        *(f"ends in {each}" for each in "aMbZ9+/"),
    ],
)
def test_an_ordinary_line_is_shown_at_once_as_it_is(line):
    secrets = secrets_of(TOKEN, ODD, KEY, "https://hooks.example.invalid/T1/B2/made-up")
    assert MaskedStream(secrets).feed(f"{line}\n".encode()) == f"{line}\n".encode()


def test_only_a_possible_start_is_held_and_not_for_ever():
    stream = MaskedStream(secrets_of(TOKEN))
    assert stream.feed(b"tests ..F made_") == b"tests ..F "
    assert stream.feed(b"it! made_") == b"made_it! "
    assert stream.feed(bytes(1 << 20)).startswith(b"made_")


@given(st.randoms())
def test_a_stream_is_masked_the_same_wherever_it_is_cut(chance):
    secrets = secrets_of(TOKEN, ODD, "abba")
    words = [TOKEN, TOKEN[:9], TOKEN[9:], TOKEN[3:30], base64.b64encode(TOKEN.encode()).decode()]
    words += [escape(ODD) for escape in ESCAPES.values()]
    words += [*"ab%&\\'\n ", "...", "\x1b[", "\x1b[0m", "\r\n", "ordinary " * 600]
    data = "".join(chance.choices(words, k=12)).encode()
    cuts = [chance.randrange(len(data)) for _ in range(12)]
    assert streamed(secrets, data, cuts) == streamed(secrets, data, [])
    assert TOKEN[:12].encode() not in streamed(secrets, data, cuts)


@pytest.mark.parametrize("offset", range(5))
def test_a_large_chunk_is_searched_to_its_edges(offset):
    filler = "x" * (20_000 + offset)
    text = f"{TOKEN[:12]}{filler}{TOKEN[:8]}...{filler}{TOKEN[-12:]}"
    assert secrets_of(TOKEN).mask(text) == f"***{filler}***{filler}***"
