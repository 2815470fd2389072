"""Explains an execution from its workflow and state alone: as a page, or as one item's trail."""
