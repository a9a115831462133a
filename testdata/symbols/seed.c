// A small object with a bit of everything that objfile reads, for the fuzzers to start from.
typedef union { int word; char bytes[8]; } pthread_mutex_t;
struct { long count; struct { int id; pthread_mutex_t lock; } rows[2][3]; } table;

void use(void *);

static inline void touch(int row) { use(&table.rows[row][1].lock); }

int visit(int size) {
    char scratch[size];
    use(scratch);
    if (size > 3) touch(size & 1);
    return scratch[0];
}
