// For a program whose libraries do all the work.
int main(void) { return 0; }
