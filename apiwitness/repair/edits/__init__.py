"""Edits to users' source that write a replacement, and touch no other byte."""
