/* @stderr: index out of bounds (-1) */
int few[2];
self string unset;

BEGIN { zero = 0; }
BEGIN { printf("not printed"); trace(1 / zero); }
BEGIN { few[zero - 1] = 1; }
BEGIN { trace(*(int *)8); }
BEGIN { trace(self->unset); }
BEGIN { trace("abc"[zero + 300]); }
BEGIN { trace(inet_ntop(zero, alloca(16))); }
BEGIN { exit(0); }
ERROR { printf("clause %d: fault %d\n", arg2, arg4); }
