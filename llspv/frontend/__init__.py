"""LLVM parses, upgrades and verifies the input in a child process; its printed module is read into `ir`."""
