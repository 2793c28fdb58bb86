/* D, from text to bytecode. */
#include "tests/fuzz/fuzz.h"
#include "tests/lang/rig.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    char *text = text_of(bytes, size);
    struct argument arguments[] = {{.name = "name", .type = type_integer(4, true)}};
    struct compilation result = compile(text, &(struct signature){.arguments = {arguments, 1, 1}});
    CHECK(result.is_accepted || *result.error.message);
    compiler_free(result.compiler);
    free(text);
    return 0;
}
