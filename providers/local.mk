libdtracy_a_SOURCES += \
	providers/catalog.c providers/catalog.h providers/catalog_internal.h \
	providers/description.c \
	providers/elf/debug_file.c \
	providers/elf/internal.h \
	providers/elf/object.c providers/object.h \
	providers/elf/symbols.c \
	providers/explain.c \
	providers/file.c providers/file.h \
	providers/kernel_types.c providers/kernel_types.h \
	providers/pattern.c \
	providers/probe.h \
	providers/provider.h \
	providers/system/dtrace.c \
	providers/system/profile.c \
	providers/system/syscall.c \
	providers/usdt/arguments.c providers/usdt/arguments.h \
	providers/usdt/notes.c providers/usdt/notes.h \
	providers/usdt/usdt.c \
	providers/x86/operand.c \
	providers/x86/registers.h \
	providers/x86/syscalls.h
