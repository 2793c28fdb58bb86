/* The spec of --methods, and the D that it becomes. */
#include "providers/runtimes/selection.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    char *text = text_of(bytes, size);
    struct arena arena = {0};
    struct error error;
    struct filter *filter = filter_parse(text, error.message);
    if (filter) {
        struct filter_method method = {"shop", {"Shop", "Shop.Cart", "Cart", false}, .name = "Add"};
        filter_selects_method(filter, &method);
        filter_selects_exception(filter, &method.type);
        selection_condition(filter, &(struct provider_definition){.name = "shop"}, &arena, &error);
        filter_free(filter);
    }
    arena_free(&arena);
    free(text);
    return 0;
}
