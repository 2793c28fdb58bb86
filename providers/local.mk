libdtracy_a_SOURCES += \
	providers/catalog.h \
	providers/elf/debug_file.c \
	providers/elf/internal.h \
	providers/elf/object.c providers/object.h \
	providers/elf/symbols.c \
	providers/file.c providers/file.h \
	providers/kernel_types.h \
	providers/pattern.c \
	providers/probe.h \
	providers/provider.h \
	providers/x86/registers.h
