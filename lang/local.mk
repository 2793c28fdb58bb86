libdtracy_a_SOURCES += \
	lang/support/arena.c lang/support/arena.h \
	lang/support/error.c lang/support/error.h \
	lang/support/table.c lang/support/table.h \
	lang/support/util.h \
	lang/support/vector.c lang/support/vector.h
