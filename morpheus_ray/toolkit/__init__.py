"""The modelling tools and their MCP server. Import from the modules: `check` and the workers need few of them."""
