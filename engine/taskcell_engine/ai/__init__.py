"""AI agents and chains, and the models, tools, memory and parsers that are attached to them."""
