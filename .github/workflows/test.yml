name: test
on: [push, pull_request]
permissions:
  contents: read
jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install an OpenCL driver
        if: runner.os == 'Linux'
        run: sudo apt-get update -q && sudo apt-get install -qy pocl-opencl-icd
      - name: Run the README's test command
        if: runner.os != 'Windows'
        run: bash -c "$(grep -m1 -- '-m pytest$' README.md)"
      - name: Run the README's test command for Windows
        if: runner.os == 'Windows'
        run: cmd /c (Select-String -Path README.md -Pattern 'Scripts.*-m pytest$').Line
