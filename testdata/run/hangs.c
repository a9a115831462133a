// Programs that hang for real, having taken their locks in functions that have since returned.
#include "turns.h"

static pthread_mutex_t orders, stock;
static pthread_rwlock_t catalog;

static NOINLINE void open_orders(void) { if (pthread_mutex_lock(&orders)) abort(); }
static NOINLINE void open_stock(void) { if (pthread_mutex_lock(&stock)) abort(); }
static NOINLINE void browse_catalog(void) { if (pthread_rwlock_rdlock(&catalog)) abort(); }

static void *buy(void *unused) {
    open_orders();
    pass_turn();
    await_turn(2);
    pthread_mutex_lock(&stock);
    return unused;
}

static void pair(void) {
    start("buyer", buy, NULL);
    await_turn(1);
    open_stock();
    pass_turn();
    pthread_mutex_lock(&orders);
}

static void *browse(void *unused) {
    browse_catalog();
    pass_turn();
    await_turn(2);
    pthread_mutex_lock(&stock);
    return unused;
}

static void reader(void) {
    start("browser", browse, NULL);
    await_turn(1);
    open_stock();
    pass_turn();
    pthread_rwlock_wrlock(&catalog);
}

static void *leave(void *unused) { return open_orders(), unused; }

static void abandoned(void) {
    pthread_join(start("leaver", leave, NULL), NULL);
    pthread_mutex_lock(&orders);
}

static void *hold(void *unused) { open_orders(), pass_turn(), idle(), (void)unused; }

static void forked(void) {
    name_self("parent");
    start("keeper", hold, NULL);
    await_turn(1);
    if (fork()) idle();
    name_self("hangs");
    pthread_mutex_lock(&orders);
}

int main(int argc, char **argv) {
    MODE(pair); MODE(reader); MODE(abandoned); MODE(forked);
    return 2;
}
