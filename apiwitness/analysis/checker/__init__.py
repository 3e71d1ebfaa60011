"""A type checker as a third witness, for the values that our own inference loses.

`copying` copies the user's code, `running` runs ty on the copy, and `suspects` reads what each
error is about. `confirming` puts that to the snapshots, and `changed_types` weighs the rest.
`weighing` chooses between those two, and `comparing` has the steps in order, for two environments.
"""
