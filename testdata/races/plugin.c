long calls;

void count_call(void) { calls++; }
