"""The device pipeline in C, its board, and the emulators that run and measure it."""
