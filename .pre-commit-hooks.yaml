# Each hook looks at the whole tree, since a deleted file can also make it fail.
- id: rlxops-check
  name: generated files match the spec
  entry: rlxops gen --check
  language: python
  pass_filenames: false
  always_run: true
- id: rlxops-audit
  name: environment variables match the catalog
  entry: rlxops audit
  args: [.]
  language: python
  pass_filenames: false
  always_run: true
