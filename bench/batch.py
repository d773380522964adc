#!/usr/bin/env python3
"""Works through one batch on a real Temporal server, with a model that takes a second per reply.

`speed` times one worker and then four. `kills` has four, kills one at random every few seconds and starts a new one
with an empty state folder, and kills and restarts the server once. Each worker takes one run at a time.
Either fails unless every repository ends with exactly one new branch, which holds the two right commits.
The binary needs the feature `temporal`, and the program `temporal` must be on the PATH.
"""

import argparse
import collections
import contextlib
import json
import os
import random
import re
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import scripted

REPLY_SECONDS = 1
KILL_EVERY_SECONDS = (3, 9)
PATIENCE_SECONDS = 1800
FILES = ["first.txt", "second.txt"]
PLAN = {"tasks": [{"description": f"Write {name}", "file_path": name, "agent": "code_writer"} for name in FILES]}
CHECK = " && ".join(f"grep -q right {name}" for name in FILES)
IDENTITY = ["-c", "user.name=Bench", "-c", "user.email=bench@example.com"]

calls: collections.Counter[str] = collections.Counter()


def slow_reply(request: scripted.Request) -> str:
    calls[request.role] += 1
    time.sleep(REPLY_SECONDS)
    # No two workers write the same text, so a commit of a worker that came late would show.
    replies = {"planner": json.dumps(PLAN), "code_writer": f"```\nright {time.time_ns()}\n```"}
    return replies.get(request.role, scripted.APPROVAL)


def git(folder: Path, *arguments: str) -> str:
    return subprocess.run(["git", *arguments], cwd=folder, check=True, capture_output=True, text=True).stdout.strip()


class Site:
    """A server, its workers and the repositories, all in one folder."""

    def __init__(self, binary: Path, url: str, folder: Path, repositories: int) -> None:
        self.binary, self.url, self.folder = binary, url, folder
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = str(free.getsockname()[1])
        self.server: subprocess.Popen[bytes] | None = None
        self.workers: list[subprocess.Popen[bytes]] = []
        self.workers_started = 0
        self.remotes = [folder / f"repository-{number}.git" for number in range(repositories)]
        source = folder / "source"
        git(folder, "init", "-q", "-b", "main", "--template=", str(source))
        (source / "README.md").write_text("A repository\n")
        git(source, "add", ".")
        git(source, *IDENTITY, "commit", "-qm", "Start")
        for remote in self.remotes:
            git(folder, "clone", "-q", "--bare", "--template=", str(source), str(remote))

    def start(self, state: str, *arguments: str) -> subprocess.Popen[bytes]:
        command = [str(self.binary), *arguments, "--set", f"queue.address=127.0.0.1:{self.port}"]
        environment = {**os.environ, "LOOPWRIGHT_HOME": str(self.folder / state)}
        return subprocess.Popen(
            command, cwd=self.folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )

    def ask(self, *arguments: str) -> Any:
        """None while the server is away."""
        process = self.start("user", *arguments, "--json")
        output = process.communicate()[0]
        return json.loads(output) if process.returncode == 0 else None

    def start_server(self) -> None:
        command = ["temporal", "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", self.port]
        command += ["--db-filename", str(self.folder / "temporal.db")]
        self.server = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while self.ask("status") is None:
            if self.server.poll() is not None:
                raise SystemExit("the server did not start")
            time.sleep(0.2)

    def kill_server(self) -> None:
        if self.server:
            self.server.kill()
            self.server.wait()

    def start_worker(self) -> None:
        self.workers_started += 1
        settings = ["--base-url", self.url, "--model", "slow", "--set", "model.profile=small"]
        settings += ["--set", "daemon.concurrency=1"]
        self.workers.append(self.start(f"worker-{self.workers_started}", "worker", *settings))

    def kill_worker(self, worker: subprocess.Popen[bytes]) -> None:
        """With the process of its run, as when its machine fails."""
        runs = subprocess.run(["ps", "-o", "pid=", "--ppid", str(worker.pid)], capture_output=True, text=True).stdout
        worker.kill()
        for run in runs.split():
            with contextlib.suppress(ProcessLookupError):
                os.kill(int(run), signal.SIGKILL)
        worker.communicate()
        self.workers.remove(worker)

    def concluded(self) -> int:
        status = self.ask("status")
        runs = status["batches"][0]["runs"] if status and status["batches"] else []
        return sum(run["status"] in ("done", "failed") and not run["owes_push"] for run in runs)

    def faults(self) -> Iterator[str]:
        for run in self.ask("status")["batches"][0]["runs"]:
            remote, branch = Path(run["batch"]["repository"]), f"loopwright/{run['run']}"
            if not run["verified"]:
                yield f"{remote.name} is not verified: {run.get('reason')}"
            elif git(remote, "branch", "--format=%(refname:short)").split() != [branch, "main"]:
                yield f"{remote.name} has other branches than one of the run's"
            elif git(remote, "log", "--reverse", "--format=", "--name-only", f"main..{branch}").split() != FILES:
                yield f"{remote.name} has other commits than one for each task"
            elif not all(re.fullmatch(r"right \d+", git(remote, "show", f"{branch}:{name}")) for name in FILES):
                yield f"{remote.name} has the wrong text"
            elif git(remote, "rev-parse", branch) != self.ask("show", run["run"])["tasks"][-1]["commit"]:
                yield f"{remote.name} has another commit than the run verified"


def work_through(site: Site, workers: int, chance: random.Random | None) -> dict[str, object]:
    site.start_server()
    calls.clear()
    (site.folder / "list.txt").write_text("".join(f"{remote}\n" for remote in site.remotes))
    started = time.perf_counter()
    site.ask("add", "Write both files", "--check", CHECK, "--repos", "list.txt")
    for _ in range(workers):
        site.start_worker()
    kills, restarts = 0, 0
    while (concluded := site.concluded()) < len(site.remotes):
        if time.perf_counter() - started > PATIENCE_SECONDS:
            raise SystemExit(f"only {concluded} runs have ended")
        time.sleep(chance.uniform(*KILL_EVERY_SECONDS) if chance else 1)
        if chance:
            site.kill_worker(chance.choice(site.workers))
            site.start_worker()
            kills += 1
        if chance and not restarts and concluded * 3 >= len(site.remotes):
            site.kill_server()
            site.start_server()
            restarts += 1
    seconds = time.perf_counter() - started
    if faults := list(site.faults()):
        raise SystemExit("\n".join(faults))
    leftovers = sum(bool(git(remote, "for-each-ref", "refs/loopwright")) for remote in site.remotes)
    counts = {"kills": kills, "server_restarts": restarts, "with_leftover_refs": leftovers} if chance else {}
    return {
        "workers": workers,
        "right": len(site.remotes),
        "seconds": round(seconds, 1),
        "calls": dict(calls),
        **counts,
    }


def measure(binary: Path, url: str, repositories: int, workers: int, chance: random.Random | None) -> dict[str, Any]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        site = Site(binary, url, Path(folder), repositories)
        try:
            result = work_through(site, workers, chance)
        finally:
            for worker in list(site.workers):
                site.kill_worker(worker)
            site.kill_server()
    print(json.dumps(result), flush=True)
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["speed", "kills"])
    parser.add_argument("--binary", type=Path, default=Path("target/release/loopwright"))
    parser.add_argument("--repositories", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    binary, url = arguments.binary.resolve(), scripted.serve(slow_reply)
    if arguments.part == "kills":
        measure(binary, url, arguments.repositories, 4, random.Random(arguments.seed))
        return
    one, four = (measure(binary, url, arguments.repositories, workers, None)["seconds"] for workers in (1, 4))
    print(json.dumps({"speed_up": round(one / four, 2)}))


if __name__ == "__main__":
    main()
