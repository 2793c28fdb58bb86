libdtracy_a_SOURCES += \
	lang/bytecode.c \
	lang/bytecode.h \
	lang/compiler.h \
	lang/format.c \
	lang/format.h \
	lang/limits.h \
	lang/options.c \
	lang/options.h \
	lang/program.h \
	lang/routines.h \
	lang/source.c \
	lang/source.h \
	lang/support/arena.c \
	lang/support/arena.h \
	lang/support/error.c \
	lang/support/error.h \
	lang/support/table.c \
	lang/support/table.h \
	lang/support/util.h \
	lang/support/vector.c \
	lang/support/vector.h \
	lang/types.c \
	lang/types.h
