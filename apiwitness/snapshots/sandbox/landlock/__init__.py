"""A program that runs a command under Landlock and seccomp, neither of which needs privileges.

It is started afresh for each command, so it uses only the standard library, and little of that.
"""
