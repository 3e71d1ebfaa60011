"""A reader for each tool's way to declare a project. Each adds to one `Manifest`."""
