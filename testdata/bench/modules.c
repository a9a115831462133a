/* A hundred modules that lock as a server's do, and one fault. Nothing is exported, so a library can be linked from many copies. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline, used)) static

#define MODULE(m) \
    struct m##_entry { struct m##_entry *next; char key[24]; int uses; pthread_mutex_t lock; }; \
    static pthread_mutex_t m##_table_lock, m##_stats_lock; \
    static struct m##_entry *m##_table; \
    static long m##_hits; \
    APART void m##_count(int n) { pthread_mutex_lock(&m##_stats_lock); m##_hits += n; pthread_mutex_unlock(&m##_stats_lock); } \
    APART struct m##_entry *m##_find(const char *key) { \
        struct m##_entry *e = m##_table; \
        while (e && strcmp(e->key, key)) e = e->next; \
        return e; \
    } \
    APART int m##_use(struct m##_entry *e) { \
        pthread_mutex_lock(&e->lock); \
        int uses = ++e->uses; \
        if (uses % 7 == 0) m##_count(uses); \
        pthread_mutex_unlock(&e->lock); \
        return uses; \
    } \
    APART int m##_get(const char *key) { \
        pthread_mutex_lock(&m##_table_lock); \
        struct m##_entry *e = m##_find(key); \
        if (!e && (e = calloc(1, sizeof *e))) { snprintf(e->key, sizeof e->key, "%s", key); e->next = m##_table; m##_table = e; } \
        int uses = e ? m##_use(e) : -1; \
        pthread_mutex_unlock(&m##_table_lock); \
        return uses; \
    } \
    APART void m##_serve(FILE *in) { \
        for (char line[80]; fgets(line, sizeof line, in);) \
            if (line[0] == '#') m##_count(1); else printf("%d\n", m##_get(line)); \
    }

#define TEN(each, m) each(m##0) each(m##1) each(m##2) each(m##3) each(m##4) each(m##5) each(m##6) each(m##7) each(m##8) each(m##9)
#define GROUP(g) TEN(MODULE, g)
GROUP(a) GROUP(b) GROUP(c) GROUP(d) GROUP(e) GROUP(f) GROUP(g) GROUP(h) GROUP(i) GROUP(j)

APART void backwards(void) { pthread_mutex_lock(&a0_stats_lock); a0_get("x"); pthread_mutex_unlock(&a0_stats_lock); }
