"""Hosts a folder of workflows: their webhooks, their schedules, and calls that resume them."""
