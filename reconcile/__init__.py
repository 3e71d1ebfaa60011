"""The judge: joins the two witnesses into snapshots, and answers questions about them.

Pure: it starts no process and touches neither the network nor a file.
"""
