"""The live witness: what the running release says its API is.

Standard library only, Python 3.8 and later. It runs as a script inside the release's own
interpreter, is never installed there, and hands over plain JSON data.
"""
