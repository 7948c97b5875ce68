# The only check that meets Apple's compiler. A hosted runner has no Neural Engine, and compiling needs none.
name: macOS

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  apple-compiler:
    runs-on: macos-26 # MIL text is reported to compile from macOS 26 on
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install
        id: install
        run: |
          python -m pip install --upgrade pip
          python -m pip install --constraint .ci/constraints.txt --editable . --group dev
          python -m pip install --constraint .ci/constraints.txt --requirement .ci/apple-tools.txt
      - name: Compile a layer, and replay it against NumPy
        run: anewb doctor --mac
      - name: Tests
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        run: python -m pytest
