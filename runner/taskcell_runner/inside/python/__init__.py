"""What runs inside a Python cell. `cell` is the entry point; docs/python.md is what scripts see."""
