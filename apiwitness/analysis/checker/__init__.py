"""A type checker as a third witness, for the values that our own inference loses.

`running` runs ty on a copy of the user's code, and `flagged` reads what each error is about.
`confirming` puts that to the snapshots, and `changed_types` judges the rest. `classifying` chooses
between those two, and `comparing` has the steps in order, for two environments.
"""
