#!/usr/bin/env python3
"""Times a search among 10,000 lessons, from the program's start to its exit."""

import argparse
import json
import random
import statistics
import subprocess
import tempfile
import time
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path("target/release/loopwright"))
    binary = parser.parse_args().binary.resolve()
    seeded = random.Random(1)
    words = ["".join(seeded.choices("bcfhklmnprtvaiou", k=6)) for _ in range(5000)]
    # As in real text, a few words are frequent. The hundred most frequent are stop words.
    weights = [1 / rank for rank in range(100, 100 + len(words))]

    def text(length: int) -> str:
        return " ".join(seeded.choices(words, weights, k=length))

    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)

        def milliseconds(*arguments: str) -> float:
            started = time.perf_counter()
            environment = {"LOOPWRIGHT_HOME": str(scratch / "state")}
            subprocess.run(
                [binary, "memory", *arguments], cwd=scratch, env=environment, check=True, capture_output=True
            )
            return 1000 * (time.perf_counter() - started)

        (scratch / "lessons.json").write_text(json.dumps([{"text": text(20)} for _ in range(10_000)]))
        milliseconds("import", "lessons.json")
        times = [milliseconds("search", "--limit", "40", text(30)) for _ in range(41)]
        print(json.dumps({"median_ms": round(statistics.median(times), 1), "slowest_ms": round(max(times), 1)}))


if __name__ == "__main__":
    main()
