"""The `taskcell` command: the only place that wires the other packages together."""
