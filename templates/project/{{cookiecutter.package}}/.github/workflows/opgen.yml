name: opgen
on: [push, pull_request]

jobs:
  operators:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install opgen
        env:
          # Where your opgen comes from, such as git+https://example.com/opgen.git@COMMIT. Pin the
          # version that wrote generated/, since another may write other text.
          OPGEN_SOURCE: {{ "${{" }} vars.OPGEN_SOURCE{% if cookiecutter.source %} || '{{ cookiecutter.source }}'{% endif %} }}
        run: |
          pip install torch==2.13.0 --index-url https://download.pytorch.org/whl/cpu
          pip install "opgen[sim] @ ${OPGEN_SOURCE:?set the repository variable OPGEN_SOURCE to the URL of opgen}"
      - name: generated/ matches the specs
        run: opgen check
      - name: The operators match PyTorch on the simulator
        run: opgen test --junit build/junit.xml
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: junit
          path: build/junit.xml
