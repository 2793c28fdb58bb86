libdtracy_a_SOURCES += \
	runtime/shell/completion.c runtime/shell/completion.h \
	runtime/shell/help.c runtime/shell/help.h \
	runtime/shell/prompt.c runtime/shell/prompt.h \
	runtime/shell/shell.c runtime/shell/shell.h \
	runtime/shell/typing.c runtime/shell/typing.h

AM_CPPFLAGS += -DLANGUAGE_REFERENCE='"$(srcdir)/doc/language.md"'
runtime/shell/help.$(OBJEXT): doc/language.md
