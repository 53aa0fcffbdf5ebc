# After `pre-commit install`, each commit runs the opgen that is on your PATH.
repos:
  - repo: local
    hooks:
      - id: opgen-check
        name: generated/ matches the specs
        entry: opgen check
        language: system
        pass_filenames: false
        always_run: true
