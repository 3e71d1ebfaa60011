"""Why two environments behave differently, and how to get one of them here."""
