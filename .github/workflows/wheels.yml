name: Wheels

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  wheel:
    name: ${{ matrix.target }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        # Each wheel is built on its own kind of machine, so that it can be tested there.
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc }
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Test the crate
        run: cargo test --locked --features bundled
      - name: Build the wheel
        env:
          # Zig links against an old glibc, with no container.
          LINUX_OPTIONS: ${{ runner.os == 'Linux' && '--zig --compatibility manylinux2014' || '' }}
        run: |
          python -m pip install "maturin[zig]>=1.9,<2"
          read -ra options <<< "$LINUX_OPTIONS"
          maturin build --release --locked --target ${{ matrix.target }} --out dist "${options[@]}"
      - name: Run the demo with the oldest NumPy
        run: python scripts/check_wheel.py dist/*.whl "numpy==1.26.*"
      - name: Test the wheel
        run: |
          python -m pip install "$(echo dist/*.whl)[test]"
          python -m pytest
      - uses: actions/setup-python@v6
        with:
          python-version: "3.x"
      - name: Run the demo on the newest Python
        run: python scripts/check_wheel.py dist/*.whl
      - uses: actions/upload-artifact@v6
        with:
          name: wheel-${{ matrix.target }}
          path: dist/*.whl
          if-no-files-found: error

  sdist:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Build the sdist
        run: |
          python -m pip install "maturin>=1.9,<2"
          maturin sdist --out dist
      - name: Build it with the oldest Rust, and run the demo
        run: |
          RUSTUP_TOOLCHAIN=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
          export RUSTUP_TOOLCHAIN
          rustup toolchain install --profile minimal "$RUSTUP_TOOLCHAIN"
          python -m pip wheel --no-deps --wheel-dir built dist/*.tar.gz
          python scripts/check_wheel.py built/*.whl
      - uses: actions/upload-artifact@v6
        with:
          name: sdist
          path: dist/*.tar.gz
          if-no-files-found: error
