"""Results as text, Markdown, JSON and the formats of CI systems; and the published site."""
