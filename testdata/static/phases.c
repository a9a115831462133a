/* Pairs of threads that take two locks in opposite orders. Only those that can exist together are findings. */
#include "common.h"

#define PAIR(name) \
    MUTEX(name##_a); MUTEX(name##_b); \
    APART static void *name##_forward(void *unused) { NESTED(name##_a, name##_b); return unused; } \
    APART static void *name##_backward(void *unused) { NESTED(name##_b, name##_a); return unused; }
#define START(id, function) pthread_create(&(id), NULL, function, NULL)
#define JOIN(id) pthread_join(id, NULL)

PAIR(in_turn)
APART static void in_turn(void) { pthread_t id; START(id, in_turn_forward); JOIN(id); START(id, in_turn_backward); JOIN(id); puts("done"); }

PAIR(staged)
APART static void first_stage(void) { pthread_t id = launch(staged_forward, NULL); puts("first"); JOIN(id); }
APART static void second_stage(void) { pthread_t id = launch(staged_backward, NULL); puts("second"); JOIN(id); }

PAIR(set_up)
PAIR(warmed)

PAIR(together) /* finding: lock-order together_forward */
APART static void together(void) { pthread_t one, other; START(one, together_forward); START(other, together_backward); JOIN(one); JOIN(other); }

PAIR(maybe) /* finding: lock-order maybe_forward */
APART static void maybe_joined(void) { pthread_t one, other; START(one, maybe_forward); if (getenv("WAIT")) JOIN(one); START(other, maybe_backward); JOIN(other); }

PAIR(several) /* finding: lock-order several_forward */
APART static void last_joined(void) { pthread_t id; do START(id, several_forward); while (getchar() > 0); JOIN(id); START(id, several_backward); JOIN(id); }

PAIR(inside) /* finding: lock-order inside_forward */
APART static void inner_stage(void) { pthread_t id; START(id, inside_backward); JOIN(id); }
APART static void outer_stage(void) { pthread_t id; START(id, inside_forward); inner_stage(); JOIN(id); }

PAIR(served) /* finding: lock-order served_forward */
APART static void *serve(void *unused) { pthread_t id; START(id, served_forward); JOIN(id); START(id, served_backward); JOIN(id); return unused; }

PAIR(left) /* finding: lock-order left_forward */
APART static void leave_running(void) { pthread_t id; START(id, left_forward); }

PAIR(beside) /* finding: lock-order beside_forward */

PAIR(stopped) static pthread_t stopped_id;
APART static void start_service(void) { puts("start"); if (START(stopped_id, stopped_forward)) abort(); }
APART static void stop_service(void) { puts("stop"); JOIN(stopped_id); }
APART static void shut_down(void) { stop_service(); stopped_backward(NULL); puts("down"); }

PAIR(late) static pthread_t late_id; /* finding: lock-order late_forward */
APART static void start_late(void) { puts("start"); if (START(late_id, late_forward)) abort(); }
APART static void stop_late(void) { late_backward(NULL); JOIN(late_id); }

PAIR(crew)
APART static void crews(int count) {
    pthread_t ids[64];
    for (int i = 0; i < count; i++) START(ids[i], crew_forward);
    for (int i = 0; i < count; i++) JOIN(ids[i]);
    for (int i = 0; i < count; i++) START(ids[i], crew_backward);
    for (int i = 0; i < count; i++) JOIN(ids[i]);
}

PAIR(pool) static pthread_t pool_ids[64];
APART static void start_pool(int count) { for (int i = 0; i < count; i++) START(pool_ids[i], pool_forward); }
APART static void stop_pool(int count) { for (int i = 0; i < count; i++) JOIN(pool_ids[i]); }

PAIR(shift) static pthread_t day[64], night[64]; /* finding: lock-order shift_forward */
static void *rest(void *unused) { return puts("rest"), unused; }
APART static void shifts(int count) {
    for (int i = 0; i < count; i++) START(day[i], shift_forward), START(night[i], rest);
    for (int i = 0; i < count; i++) JOIN(night[i]);
    shift_backward(NULL);
    for (int i = 0; i < count; i++) JOIN(day[i]);
}

/* One thread cannot meet itself, but two that run the same function can. */
PAIR(alone)
static void *alone(void *unused) { while (getchar() > 0) alone_forward(NULL), alone_backward(NULL); return unused; }
PAIR(twins) /* finding: lock-order twins_forward */
static void *twin(void *unused) { while (getchar() > 0) twins_forward(NULL), twins_backward(NULL); return unused; }
APART static void start_twin(void) { pthread_t id; START(id, twin); }

/* The same through a wrapper whose threads take a lock of their own before they call the function that it was given. */
MUTEX(registry);
static void *enrol(void *opaque) { struct launch *l = opaque; LOCK(registry); puts("enrolled"); UNLOCK(registry); l->body(NULL); free(l); return NULL; }
APART void start_enrolled(void *(*body)(void *)) { pthread_t id; struct launch *l = malloc(sizeof *l); l->body = body; pthread_create(&id, NULL, enrol, l); }
PAIR(enrolled)
static void *enrolled(void *unused) { while (getchar() > 0) enrolled_forward(NULL), enrolled_backward(NULL); return unused; }
PAIR(many) /* finding: lock-order many_forward */
static void *many(void *unused) { while (getchar() > 0) many_forward(NULL), many_backward(NULL); return unused; }

int main(int count, char **unused) {
    pthread_t id;
    (void)unused;
    start_service();
    start_late();
    shut_down();
    stop_late();
    crews(count);
    start_pool(count);
    stop_pool(count);
    pool_backward(NULL);
    shifts(count);
    START(id, alone);
    start_twin();
    start_twin();
    start_enrolled(enrolled);
    while (getchar() > 0) start_enrolled(many);

    in_turn();
    first_stage();
    second_stage();
    set_up_forward(NULL);
    START(id, set_up_backward);
    START(id, warmed_forward);
    JOIN(id);
    START(id, warmed_backward);

    together();
    maybe_joined();
    last_joined();
    outer_stage();
    START(id, serve);
    START(id, serve);
    leave_running();
    left_backward(NULL);
    beside_backward(NULL);
    START(id, beside_forward);
    beside_backward(NULL);
    JOIN(id);
    return 0;
}
