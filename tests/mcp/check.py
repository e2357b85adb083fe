"""Drives `logtriage mcp` with the official Python client, with and without the handshake.

Usage: check.py PATH-TO-LOGTRIAGE
"""

import asyncio
import json
import sys
import tempfile
from pathlib import Path
from typing import Any

from mcp import Client, StdioServerParameters
from mcp.shared.exceptions import MCPError
from mcp.types import TextContent

BAD_FLAG = "flag provided but not defined: -metrics-path"
REFUSED = "ERROR dial tcp 10.0.0.7:5432: connect: connection refused password=hunter2secret"
REFUSALS = 300


async def call(client: Client, tool: str, **arguments: Any) -> tuple[bool, str]:
    """Whether the call failed, and its text."""
    result = await client.call_tool(tool, arguments)
    (content,) = result.content
    assert isinstance(content, TextContent)
    assert len(content.text) < 10_000, f"{tool} gave {len(content.text)} characters"
    assert "hunter2secret" not in content.text
    return bool(result.is_error), content.text


async def answer(client: Client, tool: str, **arguments: Any) -> Any:
    failed, text = await call(client, tool, **arguments)
    assert not failed, text
    return json.loads(text)


async def check(client: Client) -> None:
    tools = (await client.list_tools()).tools
    assert [tool.name for tool in tools] == ["triage", "show", "explain"]
    assert all(tool.annotations and tool.annotations.read_only_hint for tool in tools)

    pasted = (await answer(client, "triage", text=BAD_FLAG))["findings"][0]
    assert "-metrics-path" in pasted["quoted_summary"]
    failed, text = await call(client, "explain", id=pasted["id"])
    assert not failed and pasted["title"] in text

    report = await answer(client, "triage", paths=["logs"])
    assert report["open"] == 1 and not report["read"]["complete"], report
    assert "-metrics-path" not in json.dumps(report), "a link led out of the root"
    scope = {"paths": ["logs"], "incident": report["findings"][0]["incident"]}
    pages = (await answer(client, "show", **scope))["pages"]
    lines = [line for page in range(1, pages + 1) for line in (await answer(client, "show", **scope, page=page))["lines"]]
    assert pages > 1 and [line["at"] for line in lines] == [f"app.log:{n + 1}" for n in range(REFUSALS)]

    for path in ["../outside.log", "logs/link.log"]:
        failed, text = await call(client, "triage", paths=[path])
        assert failed and "under the roots" in text, text
    try:
        await client.call_tool("delete", {})
    except MCPError as error:
        assert error.code == -32602
    else:
        raise AssertionError("an unknown tool was accepted")


async def main(binary: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        outside, logs = Path(folder, "outside.log"), Path(folder, "root", "logs")
        logs.mkdir(parents=True)
        outside.write_text(BAD_FLAG + "\n")
        (logs / "link.log").symlink_to(outside)
        (logs / "app.log").write_text("".join(f"2026-03-01T10:{n // 60:02}:{n % 60:02}Z {REFUSED}\n" for n in range(REFUSALS)))
        server = StdioServerParameters(command=str(binary), args=["mcp", "--no-config"], cwd=logs.parent)
        for mode, version in [("auto", "2026-07-28"), ("legacy", "2025-11-25")]:
            async with Client(server, mode=mode) as client:
                assert client.protocol_version == version, client.protocol_version
                await check(client)
            print(f"ok: {version}")


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]).resolve()))
