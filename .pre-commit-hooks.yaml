- id: apiwitness
  name: apiwitness check
  description: Check code and documents against the supported releases of their dependencies.
  entry: apiwitness check --no-run
  language: python
  files: '\.(py|ipynb|md|rst|toml|txt)$'
  # One changed file can break another, and a changed range can break all of them.
  pass_filenames: false
  require_serial: true
