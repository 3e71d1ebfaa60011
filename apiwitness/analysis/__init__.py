"""Users' code and documents: what they ask of libraries, and what each release says to that.

`reading` turns files into syntax trees, `flow` follows values through them to uses of libraries,
and `binding` tries each use on each release's snapshot. `checker` asks a type checker about the
values that `flow` loses.
"""
