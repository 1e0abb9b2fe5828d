// Writes its pc, sp, fp and lr and then its stack, from a leaf function in a signal handler.
#include <alloca.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FRAME __attribute__((noipa))

static unsigned long copy[4 + 8192], *stack_end, words;

FRAME void in_leaf(void) {
    __asm__ volatile("adr %0, .; mov %1, sp; mov %2, x29; mov %3, x30"
                     : "=r"(copy[0]), "=r"(copy[1]), "=r"(copy[2]), "=r"(copy[3]));
    for (volatile unsigned long *word = (void *)copy[1]; word < stack_end; word++)
        copy[4 + words++] = *word;
}

FRAME void in_handler(int number) {
    in_leaf();
    _exit(write(1, copy, (4 + words) * 8) < 0);
}

FRAME void in_faulting_leaf(volatile int *nowhere) {
    *nowhere = 0;
}

FRAME void in_sized_frame(int bytes) {
    volatile char *room = alloca(bytes);
    in_faulting_leaf(0);
    room[0] = 0;
}

// What the kernel's vdso has.
__asm__(".text; nop; .globl return_from_signal; return_from_signal: mov x8, #139; svc #0");
void return_from_signal(void);

int main(int argc, char **argv) {
    stack_end = (void *)argv;
    unsigned long action[4] = {(long)in_handler, 0x04000000 /* SA_RESTORER */, (long)return_from_signal};
    syscall(SYS_rt_sigaction, SIGSEGV, action, 0, 8);
    in_sized_frame(argc * 100);
}
