#!/usr/bin/env python3
"""Times Loopwright itself, with a model that answers at once.

By default: one planned, routed and gated edit, from start to exit. It sets a number, or with --code an
expression, which the small profile also runs as a smoke test. With --repository: what each
further task costs in a clone of that repository, and what its first index and first snapshot cost.
"""

import argparse
import itertools
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import scripted

REPLIES = {
    "planner": '{"tasks": [{"description": "Set the limit to 2", "file_path": "limit.py"}]}',
    "recommender": "code_refactor",
    "assigner": '{"agent": "code_refactor"}',
    "code_refactor": "```python\nLIMIT = 2\n```",
    "code_writer": "```python\nLIMIT = 2\n```",
    "relevance": "7",
    "reviewer": '{"approved": true, "findings": []}',
}
# Files written more recently than this are read again by every snapshot.
SETTLING_SECONDS = 3


def one_edit(binary: Path, url: str, wanted: str) -> tuple[float, float]:
    """Returns the seconds taken and the peak memory in MB, with a new state folder."""
    with tempfile.TemporaryDirectory() as workspace, tempfile.TemporaryDirectory() as state:
        edited = Path(workspace, "limit.py")
        edited.write_text("LIMIT = 1\n")
        command = [str(binary), "run", "Set the limit to 2", "--workspace", ".", "--yes", "--json"]
        command += ["--base-url", url, "--model", "instant-1b"]
        environment = {**os.environ, "LOOPWRIGHT_HOME": state}
        started = time.perf_counter()
        child = subprocess.Popen(command, cwd=workspace, env=environment, stdout=subprocess.DEVNULL)
        _, status, resources = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
        if status != 0 or edited.read_text() != f"{wanted}\n":
            raise SystemExit("the edit was not made")
        return seconds, resources.ru_maxrss / 1024


def in_repository(binary: Path, url: str, repository: Path, tasks: int, profile: str) -> dict[str, float]:
    """Each task is routed, briefed from the index, writes a new file and has `true` as its check."""
    with tempfile.TemporaryDirectory() as folder:
        workspace, checklist = Path(folder, "workspace"), Path(folder, "checklist.json")
        subprocess.run(["git", "clone", "--quiet", "--shared", str(repository), str(workspace)], check=True)
        time.sleep(SETTLING_SECONDS)
        environment = {**os.environ, "LOOPWRIGHT_HOME": str(Path(folder, "state"))}
        common = ["--workspace", ".", "--json", "--base-url", url, "--model", "instant"]

        def seconds_of(*arguments: str) -> float:
            started = time.perf_counter()
            command = [str(binary), *common, *arguments]
            subprocess.run(command, cwd=workspace, env=environment, stdout=subprocess.DEVNULL, check=True)
            return time.perf_counter() - started

        first_index = seconds_of("search", "limit")
        first_snapshot = seconds_of("sandbox", "run", "--", "true")
        wanted = [
            {"description": f"Add limit {n} on the size of a parsed expression", "file_path": f"limit_{n}.py"}
            for n in range(tasks + 1)
        ]
        checklist.write_text(json.dumps({"tasks": [{**task, "check": "true"} for task in wanted]}))
        command = [str(binary), "run", "--checklist", str(checklist), "--check", "", "--yes", *common]
        command += ["--set", f"model.profile={profile}"]
        # The project's formatter and linter count as its checks.
        command += [f'--set=gate.{layer}=""' for layer in ("format", "lint", "types")]
        with subprocess.Popen(command, cwd=workspace, env=environment, stdout=subprocess.PIPE) as child:
            events = child.stdout or ()
            ends = [time.perf_counter() for line in events if json.loads(line)["event"] == "task_done"]
        if child.returncode != 0 or len(list(workspace.glob("limit_*.py"))) != len(wanted):
            raise SystemExit("the tasks were not done")
        gaps = [later - earlier for earlier, later in itertools.pairwise(ends)]
        return {
            "first_index_seconds": round(first_index, 3),
            "first_snapshot_seconds": round(first_snapshot, 3),
            "median_task_seconds": round(statistics.median(gaps), 3),
            "slowest_task_seconds": round(max(gaps), 3),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path("target/release/loopwright"))
    parser.add_argument("--runs", type=int, default=11, help="how many edits, or tasks in a repository, to time")
    parser.add_argument("--repository", type=Path, help="a git repository, which is cloned and left as it is")
    parser.add_argument("--profile", choices=["small", "large"], default="large", help="with --repository")
    parser.add_argument("--code", action="store_true", help="edit an expression, and not only a number")
    args = parser.parse_args()
    wanted = "LIMIT = 1 + 1" if args.code else "LIMIT = 2"
    url = scripted.serve(lambda request: REPLIES[request.role].replace("LIMIT = 2", wanted))
    if args.repository:
        times = in_repository(args.binary.resolve(), url, args.repository, args.runs, args.profile)
        print(json.dumps(times))
        return
    edits = [one_edit(args.binary.resolve(), url, wanted) for _ in range(args.runs)]
    seconds, megabytes = zip(*edits, strict=True)
    print(json.dumps({"median_seconds": round(statistics.median(seconds), 3), "peak_mb": round(max(megabytes), 1)}))


if __name__ == "__main__":
    main()
