/* The instructions at a probe. Include it after sys/sdt.h. */
#pragma once

/*
 * The note points at a one-byte nop, which every kernel emulates. A tracer that knows better moves
 * on to the ten-byte one, which recent kernels turn into a call instead of a trap.
 */
#undef _SDT_NOP
// clang-format off
#define _SDT_NOP nop; .nops 10
// clang-format on
