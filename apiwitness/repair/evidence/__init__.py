"""What releases show and say about where a name or keyword went."""
