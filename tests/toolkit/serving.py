"""The `morpheus-ray` command as a process, and the official MCP client on it."""

import contextlib
import json
import os
import subprocess
import sys

from mcp import Client, StdioServerParameters

PROGRAM = [sys.executable, "-c", "from morpheus_ray.cli import main; main()"]


def environment(**variables):
    return {name: value for name, value in os.environ.items() if not name.startswith("MORPHEUS_")} | variables


def command(folder, *arguments, stdin=None, **variables):
    line = [*PROGRAM, *map(str, arguments)]
    options = {"capture_output": True, "encoding": "utf-8", "env": environment(**variables)}
    return subprocess.run(line, cwd=folder, input=stdin, **options)


@contextlib.asynccontextmanager
async def connected(folder, **variables):
    server = StdioServerParameters(
        command=PROGRAM[0], args=[*PROGRAM[1:], "mcp"], cwd=folder, env=environment(**variables)
    )
    async with Client(server) as client:
        yield client


async def ask(client, tool, /, **arguments):
    return json.loads((await client.call_tool(tool, arguments)).content[0].text)
