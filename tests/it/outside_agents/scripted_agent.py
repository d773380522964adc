"""An agent that speaks ACP. Its argument is a command that it asks to run, or the code of an error to answer with."""

import json
import subprocess
import sys


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def tell(update, **fields):
    send(method="session/update", params={"sessionId": "s", "update": {"sessionUpdate": update, **fields}})


def say(text):
    tell("agent_message_chunk", content={"type": "text", "text": text})


def work(command):
    say("I will run a command.")
    tell("tool_call", toolCallId="c", title=command, kind="execute", rawInput={"command": command})
    options = [{"optionId": kind, "name": kind, "kind": kind} for kind in ("allow_always", "allow_once", "reject_once")]
    request = {"sessionId": "s", "toolCall": {"toolCallId": "c"}, "options": options}
    send(id="leave", method="session/request_permission", params=request)
    is_allowed = json.loads(input())["result"]["outcome"]["optionId"] == "allow_once"
    if is_allowed:
        subprocess.run(command, shell=True, stdout=sys.stderr)
    tell("tool_call_update", toolCallId="c", status="completed" if is_allowed else "failed")


for line in sys.stdin:
    request = json.loads(line)
    result = {"protocolVersion": 1, "sessionId": "s", "stopReason": "end_turn"}
    if request["method"] == "session/prompt" and sys.argv[1].isdigit():
        error = {"code": -int(sys.argv[1]), "message": "Not now", "data": {"resetsAt": "2099-01-01T05:00:00Z"}}
        send(id=request["id"], error=error)
        continue
    if request["method"] == "session/prompt":
        if request["params"]["prompt"][0]["text"].startswith("Do the task"):
            work(sys.argv[1])
        say('{"approved": true, "findings": []}')
    send(id=request["id"], result=result)
