// A 32-bit x86 program that needs no 32-bit libc. Build it with -m32 -nostdlib -static.
static void call(int number, int a, const void *b, int c) {
    __asm__ volatile("int $0x80" : "+a"(number) : "b"(a), "c"(b), "d"(c) : "memory");
}

void _start(void) {
    enum { WRITE = 4, PAUSE = 29, PRCTL = 172, SET_PTRACER = 0x59616d61 };
    call(PRCTL, SET_PTRACER, (void *)-1, 0);
    call(WRITE, 1, "ready\n", 6);
    for (;;) call(PAUSE, 0, 0, 0);
}
