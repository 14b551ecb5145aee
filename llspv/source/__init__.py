"""Source to IR, through clang: its options, the macros that suit a target, and the run itself."""
