/* A bare Cortex-M: reset, SysTick as the timer, and Arm semihosting as the link. */
#include "board.h"

#define SYSTICK ((volatile uint32_t *)0xE000E010)
#define COPROCESSOR_ACCESS (*(volatile uint32_t *)0xE000ED88)
#define TICK_MASK 0xFFFFFFu
#define UNUSED_STACK 0xDEADBEEFu

enum { OPEN = 0x01, WRITE = 0x05, READ = 0x06, EXIT = 0x18, EXIT_NORMALLY = 0x20026, EXIT_IN_ERROR = 0x20023 };

extern uint32_t data_load[], data_start[], data_end[], bss_start[], bss_end[], stack_limit[], stack_top[];
int main(void);

static uint32_t input, output, last_tick;

static uint32_t semihost(uint32_t operation, uint32_t argument) {
    register uint32_t r0 __asm__("r0") = operation, r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
    return r0;
}

static uint32_t call(uint32_t operation, uint32_t first, uint32_t second, uint32_t third) {
    const uint32_t arguments[] = {first, second, third};
    return semihost(operation, (uint32_t)arguments);
}

int board_read(void *bytes, size_t size) {
    for (uint32_t left = size, before; left;) {
        before = left;
        left = call(READ, input, (uint32_t)bytes + size - left, left);
        if (left >= before) return 0;
    }
    return 1;
}

void board_write(const void *bytes, size_t size) { call(WRITE, output, (uint32_t)bytes, size); }

void board_flush(void) {}

uint32_t board_lap(void) {
    const uint32_t before = last_tick;
    last_tick = SYSTICK[2];
    return (before - last_tick) & TICK_MASK;
}

uint32_t board_stack_peak(void) {
    const uint32_t *word = stack_limit;
    while (*word == UNUSED_STACK) word++;
    return (uint32_t)stack_top - (uint32_t)word;
}

void reset(void) {
    uint32_t *stack;
#ifdef __ARM_FEATURE_MVE
    COPROCESSOR_ACCESS |= 0xF << 20;
    __asm__ volatile("dsb\n isb" ::: "memory");
#endif
    __asm__ volatile("mov %0, sp" : "=r"(stack));
    for (volatile uint32_t *word = stack_limit; word < stack; word++) *word = UNUSED_STACK;
    for (volatile uint32_t *word = data_start; word < data_end; word++) *word = data_load[word - data_start];
    for (volatile uint32_t *word = bss_start; word < bss_end; word++) *word = 0;
    SYSTICK[1] = TICK_MASK, SYSTICK[2] = 0, SYSTICK[0] = 5; /* on, at the processor's clock */
    input = call(OPEN, (uint32_t)":tt", 0, 3);
    output = call(OPEN, (uint32_t)":tt", 4, 3);
    semihost(EXIT, main() ? EXIT_IN_ERROR : EXIT_NORMALLY);
}

static void fault(void) { semihost(EXIT, EXIT_IN_ERROR); }

__attribute__((section(".vectors"), used)) static const struct {
    uint32_t *stack;
    void (*handlers[3])(void);
} vectors = {stack_top, {reset, fault, fault}};
