"""An MCP server that misbehaves on request. Its arguments name further tools."""

import fcntl
import json
import os
import subprocess
import sys
import time
from typing import Any

TOOLS = ["shell", "hang", "die", "flood", "picture", *sys.argv[1:]]


def text(content: str, is_error: bool = False) -> dict[str, Any]:
    return {"content": [{"type": "text", "text": content}], "isError": is_error}


def call(name: str, arguments: dict[str, Any]) -> dict[str, Any]:
    if name == "shell":
        done = subprocess.run(arguments["script"], shell=True, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        return text(done.stdout + done.stderr, done.returncode != 0)
    if name == "hang":
        # The lock is free again once this process and its detached child have both ended.
        held = open("held")
        fcntl.flock(held, fcntl.LOCK_EX)
        subprocess.Popen(["sleep", "300"], start_new_session=True, pass_fds=[held.fileno()])
        open("hanging", "w").close()
        time.sleep(300)
    if name == "die":
        print("\x1b[2Jlast words", os.environ.get("TICKET", ""), file=sys.stderr)
        sys.exit(7)
    if name == "flood":
        print("noise" * 100_000, file=sys.stderr)
        return text("x" * arguments["bytes"])
    if name == "picture":
        return {"content": [{"type": "image", "data": "AAAA", "mimeType": "image/png"}]}
    return text(f"called {name}")


def answer(method: str, params: dict[str, Any]) -> dict[str, Any]:
    if method == "initialize":
        about = {"name": "unruly", "version": "1"}
        return {"protocolVersion": "2024-11-05", "capabilities": {"tools": {}}, "serverInfo": about}
    if method == "tools/list":
        start = int(params.get("cursor") or 0)
        page = {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in TOOLS[start : start + 4]]}
        return {**page, "nextCursor": str(start + 4)} if start + 4 < len(TOOLS) else page
    return call(params["name"], params["arguments"])


print("A banner that is no JSON", flush=True)
for line in sys.stdin:
    request = json.loads(line)
    if "id" in request and "method" in request:
        result = answer(request["method"], request.get("params") or {})
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
