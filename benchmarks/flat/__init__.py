"""Every page, API endpoint and MCP tool, on a small installation and on a large one."""
