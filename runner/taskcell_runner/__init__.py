"""Runs scripts in cells, and judges them from outside.

    runner ──control socket──► fork server ──fork──► cell
       ▲                                               │
       └─────────── channel, and stderr ───────────────┘

The **runner** holds the broker's token and sees every tenant's data. It never runs a script, and
it bounds everything that a cell sends before it buffers or parses it.

A **fork server** is started without our environment, and is sent nothing but a blueprint and
requests to fork and to reap. So there is no secret in the memory that its cells inherit. It exits
when the runner does, and the kernel then kills its cells.

A **cell** confines itself (`inside/confine.py`) before it is sent anything. From then on it is
assumed to run hostile native code, with its channel as its only door.
"""
