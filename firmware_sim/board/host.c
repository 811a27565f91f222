/* This computer as a board: the link is standard input and output, and nothing is measured. */
#include <stdio.h>

#include "board.h"

int board_read(void *bytes, size_t size) { return fread(bytes, 1, size, stdin) == size; }
void board_write(const void *bytes, size_t size) { fwrite(bytes, 1, size, stdout); }
void board_flush(void) { fflush(stdout); }
uint32_t board_lap(void) { return 0; }
uint32_t board_stack_peak(void) { return 0; }
