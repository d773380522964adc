#!/usr/bin/env python3
"""Measures `loopwright search`: whether it finds the file that a real fix changed, and what it costs."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

QUERY = "Multiplying a prefix with a unit gives 1 instead of a scaled quantity"


def search(binary: Path, scratch: Path, tree: Path, query: str) -> tuple[list[str], float, int]:
    """The files found, the seconds taken, and the peak memory in MB."""
    command = [str(binary), "search", "--json", "--limit", "100", "--workspace", str(tree), "--", query]
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.PIPE, env={"LOOPWRIGHT_HOME": str(scratch / "state")})
    assert process.stdout is not None
    hits = json.load(process.stdout)
    _, _, usage = os.wait4(process.pid, 0)
    return list(dict.fromkeys(hit["path"] for hit in hits)), time.perf_counter() - started, usage.ru_maxrss // 1024


def accuracy(binary: Path, scratch: Path, cases: Path, clones: str) -> dict[str, float]:
    places = []
    for case in map(json.loads, cases.read_text().splitlines()):
        owner, name = case["repo"].split("/")
        tree = scratch / name
        if not tree.exists():
            source = clones.format(owner=owner, name=name)
            subprocess.run(["git", "clone", "--quiet", "--shared", "--no-checkout", source, tree], check=True)
        subprocess.run(["git", "checkout", "--quiet", "--force", case["commit"]], cwd=tree, check=True)
        files, _, _ = search(binary, scratch, tree, case["query"])
        places.append(files.index(case["file"]) + 1 if case["file"] in files else float("inf"))
    return {"cases": len(places)} | {f"top{most}": sum(place <= most for place in places) for most in (1, 3, 5)}


def speed(binary: Path, scratch: Path, source: Path, copies: int) -> dict[str, float]:
    tree = scratch / "tree"
    for number in range(copies):
        shutil.copytree(source, tree / str(number), ignore=shutil.ignore_patterns(".git"), symlinks=True)
    os.sync()
    time.sleep(3)
    files, first_seconds, first_mb = search(binary, scratch, tree, QUERY)
    later = []
    for number in range(11):
        with (tree / files[0]).open("a") as changed:
            changed.write(f"\n# change {number}\n")
        later.append(search(binary, scratch, tree, QUERY))
    return {
        "first_seconds": round(first_seconds, 2),
        "first_mb": first_mb,
        "later_seconds": round(statistics.median(seconds for _, seconds, _ in later), 3),
        "later_mb": max(megabytes for _, _, megabytes in later),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path("target/release/loopwright"))
    modes = parser.add_subparsers(dest="mode", required=True)
    locating = modes.add_parser("accuracy")
    locating.add_argument("cases", type=Path, help="JSON lines with repo, commit, query and file")
    locating.add_argument("clones", help="where each repository is, with {owner} and {name}")
    timing = modes.add_parser("speed")
    timing.add_argument("tree", type=Path)
    timing.add_argument("--copies", type=int, default=1)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        binary, scratch = args.binary.resolve(), Path(folder)
        if args.mode == "accuracy":
            print(json.dumps(accuracy(binary, scratch, args.cases, args.clones)))
        else:
            print(json.dumps(speed(binary, scratch, args.tree, args.copies)))


if __name__ == "__main__":
    main()
