"""The LangChain types of node: `...langchain.toolCode` is the `NODE` of `tool_code`."""
