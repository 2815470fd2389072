"""Outgoing HTTP for nodes and scripts, with the address rules and credentials that guard it."""

from taskcell_engine.http.credentials import Credentials
from taskcell_engine.http.network import Network

__all__ = ["Credentials", "Network"]
