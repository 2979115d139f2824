"""An MCP server on the official Python SDK: over stdio, or over HTTP on the port that is given."""

import os
import sys

from mcp.server.mcpserver import MCPServer

server = MCPServer("inventory")


@server.tool()
def stock(reagent: str) -> str:
    """How much of a reagent is in the store."""
    key = os.environ.get("LAB_API_KEY", "not here")
    return f"{len(reagent)} bottles of {reagent}; the provider's key is {key}"


@server.tool()
def order(bottles: int) -> str:
    """Orders more."""
    return f"ordered {bottles}"


if len(sys.argv) > 1:
    server.run("streamable-http", port=int(sys.argv[1]))
else:
    server.run()
