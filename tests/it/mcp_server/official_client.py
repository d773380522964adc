"""Puts the official MCP client between a test and the server.

Usage: official_client.py MODE COMMAND...
Each line of input is a request. Its progress notifications and its response come out as JSON-RPC lines.
A tool call with `cancel_at` is cancelled as soon as that file exists.
"""

import asyncio
import json
import os
import sys
from typing import Any

from mcp import Client, MCPError, StdioServerParameters


def emit(message: dict[str, Any]) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


async def on_progress(progress: float, total: float | None, message: str | None) -> None:
    emit({"method": "notifications/progress", "params": {"progress": progress, "message": message}})


async def call_tool(client: Client, params: dict[str, Any]) -> Any:
    call = asyncio.create_task(client.call_tool(params["name"], params["arguments"], progress_callback=on_progress))
    if "cancel_at" not in params:
        return await call
    while not (call.done() or os.path.exists(params["cancel_at"])):
        await asyncio.sleep(0.01)
    call.cancel()
    await asyncio.wait([call])
    return None if call.cancelled() else call.result()


async def perform(client: Client, method: str, params: dict[str, Any]) -> Any:
    match method:
        case "tools/list":
            return await client.list_tools()
        case "tools/call":
            return await call_tool(client, params)
        case "resources/list":
            return await client.list_resources()
        case "resources/templates/list":
            return await client.list_resource_templates()
        case "resources/read":
            return await client.read_resource(params["uri"])
        case "prompts/list":
            return await client.list_prompts()
        case "prompts/get":
            return await client.get_prompt(params["name"], params["arguments"])
    raise ValueError(f"unknown method {method}")


async def main() -> None:
    mode, command, *arguments = sys.argv[1:]
    server = StdioServerParameters(command=command, args=arguments, env=dict(os.environ))
    async with Client(server, mode=mode) as client:
        while line := await asyncio.to_thread(sys.stdin.readline):
            request = json.loads(line)
            try:
                result = await perform(client, request["method"], request["params"])
                emit({"id": request["id"], "result": result and result.model_dump(mode="json", by_alias=True)})
            except MCPError as error:
                emit({"id": request["id"], "error": {"message": str(error)}})


asyncio.run(main())
