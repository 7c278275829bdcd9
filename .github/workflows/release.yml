name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheels:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      # pyproject.toml says what is built, and how each wheel is tested.
      - run: python -m pip install "cibuildwheel>=3"
      - run: python -m cibuildwheel --output-dir dist
      - uses: actions/upload-artifact@v4
        with:
          name: wheels-${{ matrix.os }}
          path: dist/*.whl

  source:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: pipx run build --sdist
      - uses: actions/upload-artifact@v4
        with:
          name: source
          path: dist/*.tar.gz

  apple-parity:
    needs: wheels
    strategy:
      fail-fast: false
      matrix:
        device: [metal, mlx, ane]
    runs-on: macos-15
    steps:
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: actions/download-artifact@v4
        with:
          name: wheels-macos-15
      - run: python -m pip install "$(echo ./*.whl)[parity,${{ matrix.device }}]"
      - run: rlxops parity --device ${{ matrix.device }} --junit parity.xml
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: parity-${{ matrix.device }}
          path: parity.xml
