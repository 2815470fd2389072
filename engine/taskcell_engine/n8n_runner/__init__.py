"""Serves a real n8n as its task runner, and runs each of its scripts in a cell.

    n8n ── WebSocket ── connection ─ session ─ task ── AsyncClient ── broker ── cell

`connection` dials n8n, and a `session` lasts as long as one socket. A `task` turns n8n's settings
into a call to the client, while `run_data` and `helpers` answer the script's host calls by asking
n8n. n8n is trusted. Scripts are not, and never get n8n's token or a way to send it a message.
"""
