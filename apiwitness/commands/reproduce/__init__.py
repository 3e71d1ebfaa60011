"""`apiwitness reproduce`: build an environment again, here."""
