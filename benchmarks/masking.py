"""How fast secrets are masked: python benchmarks/masking.py [MEGABYTES]"""

import base64
import json
import random
import sys
import time

from gpuci.jobs.masking.binary import BinaryCheck
from gpuci.jobs.masking.masker import MaskedStream
from gpuci.jobs.secrets import Secrets

CHUNK = 256 << 10
chance = random.Random(1)
TOKEN = "made_up_value_0123456789abcdefghijklm"
KEY = base64.encodebytes(chance.randbytes(3000)).decode()


def log(line: str) -> bytes:
    return "".join(line.replace("N", str(chance.getrandbits(20))) for _ in range(9000)).encode()


PLAIN = "tests/test_gemm.py::test_shapes[N-N-float16] passed in 0.N s\n"
LOGS = {
    "plain": log(PLAIN),
    "a colour on each line": log(PLAIN.replace("passed", "\x1b[32mpassed\x1b[0m")),
    "JSON in JSON": log(json.dumps({"event": json.dumps({"step": "N", "loss": "0.N"})}) + "\n"),
    "a binary file": chance.randbytes(CHUNK),
    "the token on each line": log(f"{TOKEN} {PLAIN}"),
}


def megabytes_a_second(values: dict[str, str], text: bytes, megabytes: int) -> float:
    secrets, chunks = Secrets(values, values), megabytes * 1_000_000 // CHUNK
    feed = MaskedStream(secrets).feed if text.isascii() else BinaryCheck(secrets).finds_secret
    started = time.process_time()
    for _ in range(chunks):
        feed(text[:CHUNK])
    return chunks * CHUNK / 1e6 / (time.process_time() - started)


if __name__ == "__main__":
    size = int(sys.argv[1]) if sys.argv[1:] else 250
    print("| Output | A token | A token and a 4 KB key |\n|---|--:|--:|")
    for name, text in LOGS.items():
        both = ({"A": TOKEN}, {"A": TOKEN, "B": KEY})
        rates = (f"{megabytes_a_second(values, text, size):.0f} MB/s" for values in both)
        print(f"| {name} | {' | '.join(rates)} |")
