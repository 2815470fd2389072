"""Admits tenants' tasks, and shares runners between them fairly. It keeps nothing on disk.

`scheduler`, `lifecycle` and `admission` hold the rules and do no I/O. `broker` feeds them events
and the time, and `server` and the services are a thin shell of gRPC around that.
"""
