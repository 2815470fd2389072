"""The built-in nodes. The registry finds each module from its type name."""
