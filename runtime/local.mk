libdtracy_a_SOURCES += runtime/thread.c runtime/thread.h runtime/wire.h

include runtime/bpf/local.mk
include runtime/cli/local.mk
include runtime/output/local.mk
include runtime/session/local.mk
include runtime/target/local.mk
