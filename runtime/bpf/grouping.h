/* Sorts bindings into as few programs as can serve them. */
#pragma once

#include "lang/support/table.h"
#include "runtime/bpf/unit.h"

typedef VECTOR(struct unit *) unit_list;

/* The units point into the bindings. ERROR has no unit: its clauses go into the others. */
unit_list group_bindings(const binding_list *bindings, struct arena *arena);

/* What the steps read at their site. `known` remembers each code, with the help of the arena. */
struct site_needs needs_of_steps(const step_list *steps, struct table *known, struct arena *arena);
