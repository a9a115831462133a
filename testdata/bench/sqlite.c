// A real library at work: two threads each fill, index and query an SQLite database in memory.
// SQLite takes a mutex for every call and every allocation.
#include "fixture.h"
#include <sqlite3.h>

static void execute(sqlite3 *db, const char *sql) {
    if (sqlite3_exec(db, sql, NULL, NULL, NULL) != SQLITE_OK) abort();
}

static void *work(void *unused) {
    sqlite3 *db;
    sqlite3_stmt *insert;
    if (sqlite3_open(":memory:", &db) != SQLITE_OK) abort();
    execute(db, "CREATE TABLE orders (customer, amount, note); CREATE INDEX by_customer ON orders (customer); BEGIN");
    sqlite3_prepare_v2(db, "INSERT INTO orders VALUES (?1 * 7919 % 5000, ?1 % 997, printf('order %d', ?1))", -1, &insert, NULL);
    for (int i = 0; i < 250000; i++) {
        sqlite3_bind_int(insert, 1, i);
        if (sqlite3_step(insert) != SQLITE_DONE) abort();
        sqlite3_reset(insert);
    }
    sqlite3_finalize(insert);
    execute(db, "COMMIT; SELECT customer, sum(amount), max(note) FROM orders GROUP BY customer ORDER BY 2");
    sqlite3_close(db);
    return unused;
}

int main(void) {
    pthread_t first = start("first", work, NULL), second = start("second", work, NULL);
    return pthread_join(first, NULL) || pthread_join(second, NULL);
}
