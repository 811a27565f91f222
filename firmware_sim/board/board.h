/* What the harness needs of the machine under it. */
#include <stddef.h>
#include <stdint.h>

int board_read(void *bytes, size_t size); /* 0 once the link has closed */
void board_write(const void *bytes, size_t size);
void board_flush(void);
uint32_t board_lap(void); /* timer ticks since the last call */
uint32_t board_stack_peak(void);
