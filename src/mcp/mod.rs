//! Serves Loopwright to an MCP client.
