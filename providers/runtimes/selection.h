/* Turns the method filter into a D expression, for runtimes that fire for every method. */
#pragma once

#include "lang/compiler.h"
#include "libexec/filter/filter.h"

/*
 * An expression over args.class and args.method that holds for just the selected methods of the
 * runtime that the definition is for. Fails, naming the term, if there is no exact one.
 */
const char *selection_condition(const struct filter *filter,
                                const struct provider_definition *definition, struct arena *arena,
                                struct error *error);
