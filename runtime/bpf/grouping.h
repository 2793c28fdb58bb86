/* Sorts bindings into as few programs as can serve them. */
#pragma once

#include "runtime/bpf/unit.h"

typedef VECTOR(struct unit *) unit_list;

/* The units point into the bindings. ERROR has no unit: its clauses go into the others. */
unit_list group_bindings(const binding_list *bindings, struct arena *arena);
