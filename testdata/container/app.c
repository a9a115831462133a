// A service that hangs inside its library, libledger.so.
#include "fixture.h"

void post_twice(void);

int main(void) {
    ready();
    post_twice();
    return 0;
}
