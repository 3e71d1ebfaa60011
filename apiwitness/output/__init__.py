"""One description of a result, shown on a terminal or as Markdown."""
