libdtracy_a_SOURCES += \
	runtime/cli/arguments.c runtime/cli/arguments.h \
	runtime/cli/command.c runtime/cli/command.h \
	runtime/cli/generation.c runtime/cli/generation.h \
	runtime/cli/inputs.c runtime/cli/inputs.h \
	runtime/cli/listing.c runtime/cli/listing.h \
	runtime/cli/tools.c runtime/cli/tools.h

bin_PROGRAMS += dtracy
dtracy_SOURCES = runtime/cli/main.c
