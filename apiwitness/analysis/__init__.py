"""On which releases a project's code, documents and tests work.

`reading` turns files into syntax trees, `flow` follows values through them to uses of libraries,
and `binding` tries each use on each release's snapshot.
"""
