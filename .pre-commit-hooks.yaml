- id: opgen-check
  name: generated/ matches the specs
  description: Fails, with a diff, if generated/ is not what the specs give. Writes nothing.
  entry: opgen check
  language: python
  pass_filenames: false
  # A commit that only deletes a spec matches no file pattern, and leaves generated/ stale.
  always_run: true
