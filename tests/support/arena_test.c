#include "lang/support/arena.h"
#include "lang/support/vector.h"
#include "tests/support/check.h"
#include "tests/support/random.h"

#include <stdalign.h>

static void allocations_are_zeroed_aligned_and_apart(void)
{
    struct random random = random_seeded();
    struct arena arena = {0};
    struct {
        unsigned char *bytes;
        size_t size;
    } blocks[250];

    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        size_t size = 1 + random_below(&random, 1 << random_below(&random, 18));
        unsigned char *bytes = arena_alloc(&arena, size);

        CHECK_INT((uintptr_t)bytes % alignof(max_align_t), 0);
        CHECK(bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0);
        blocks[i].bytes = memset(bytes, (int)i + 1, size);
        blocks[i].size = size;
    }
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        for (size_t at = 0; at < blocks[i].size; at++)
            CHECK_INT(blocks[i].bytes[at], i + 1);
    arena_free(&arena);
}

static void a_vector_keeps_its_items_as_it_grows(void)
{
    struct arena arena = {0};
    VECTOR(int) numbers = {0};
    int expected = 0;

    for (int i = 0; i < 10000; i++)
        VECTOR_PUSH_IN(&arena, &numbers, i);
    VECTOR_EACH (number, &numbers)
        CHECK_INT(*number, expected++);
    CHECK_INT(expected, 10000);
    CHECK_STRING(arena_printf(&arena, "%d items", expected), "10000 items");
    arena_free(&arena);
}

int main(void)
{
    allocations_are_zeroed_aligned_and_apart();
    a_vector_keeps_its_items_as_it_grows();
    return 0;
}
