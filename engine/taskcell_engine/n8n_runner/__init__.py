"""Serves a real n8n as its task runner, and runs each of its scripts in a cell.

    n8n ── WebSocket ── connection ─ session ─ performer ── AsyncClient ── broker ── cell

`connection` dials n8n, and a `session` lasts as long as one socket. The `performer` turns each
`task` into a call to the client, while `workflow_calls` and `helpers` answer the script's host
calls by asking n8n. n8n is trusted. Scripts are not, and never get n8n's token or a way to send it
a message.
"""
