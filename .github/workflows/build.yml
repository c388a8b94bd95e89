name: Test and build

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  pytorch:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - run: python -m pip install --editable ".[test,benchmark]"
      - name: Check that PyTorch and timm load, because their tests skip without them
        run: python -c "import timm, torch"
      - name: Test the exported scripts, the losses and the backbone against PyTorch
        run: >-
          python -m pytest -q -m slow -p no:pytest-qt -W ignore::pytest.PytestConfigWarning
          tests/export/test_activation_exports.py tests/export/test_layers.py tests/export/test_pytorch_loss.py
          tests/export/test_pytorch_training.py tests/nn/test_backbone.py tests/nn/test_losses.py

  linux-checks:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - run: .ci/run

  # A bundle needs the glibc that it was built on, or a later one. AlmaLinux 9 has 2.34, which is the oldest that
  # PySide6's wheels allow (manylinux_2_34). Those of NumPy and SciPy allow 2.27.
  linux-bundle:
    runs-on: ubuntu-latest
    container: almalinux:9
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - name: Install Python, and the system libraries that Qt loads
        run: |
          dnf install --assumeyes "python$(cat .python-version)" binutils dbus-libs dejavu-sans-fonts fontconfig \
            libglvnd-egl libglvnd-glx libwayland-client libwayland-cursor libwayland-egl libX11-xcb libxkbcommon-x11 \
            xcb-util-cursor xcb-util-image xcb-util-keysyms xcb-util-renderutil xcb-util-wm
          "python$(cat .python-version)" -m venv .venv
      - run: .venv/bin/python -m pip install --editable ".[bundle]"
      - run: .venv/bin/python resources/packaging/build.py
      - name: Try the bundle
        run: |
          dist/nnstudio/nnstudio sweep --preset classic --epochs 1 --vary hidden=10,30
          dist/nnstudio/nnstudio predict docs/images/window.png
      - name: Archive it, so that its program stays executable
        run: tar -czf dist/nnstudio-Linux.tar.gz -C dist nnstudio
      - uses: actions/upload-artifact@v7
        with:
          name: nnstudio-Linux
          path: dist/nnstudio-*
          if-no-files-found: error

  bundle:
    strategy:
      fail-fast: false
      matrix:
        include:
          - os: windows-latest
            program: dist/nnstudio/nnstudio
          - os: macos-latest
            program: dist/NN Studio.app/Contents/MacOS/nnstudio
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - name: Install NSIS
        if: runner.os == 'Windows'
        run: choco install nsis --yes --no-progress
      - run: python -m pip install --editable ".[test,bundle]"
      - run: python -m pytest -q -n 2

      - run: python resources/packaging/build.py
      - name: Try the bundle
        run: |
          "${{ matrix.program }}" sweep --preset classic --epochs 1 --vary hidden=10,30
          "${{ matrix.program }}" predict docs/images/window.png
      - name: Archive the app, with its symbolic links and signature
        if: runner.os == 'macOS'
        run: ditto -c -k --keepParent "dist/NN Studio.app" dist/nnstudio-macOS.zip
      - uses: actions/upload-artifact@v7
        with:
          name: nnstudio-${{ runner.os }}
          path: dist/nnstudio-*
          if-no-files-found: error
