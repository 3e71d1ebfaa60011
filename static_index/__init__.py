"""The static witness: what a release's source and stubs say its API is.

Standard library only. It runs none of the release's code, and hands over plain JSON data.
"""
