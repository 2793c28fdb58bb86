# Modules that run in a target compile these again, as position-independent code.
filter_sources = libexec/filter/filter.h libexec/filter/match.c libexec/filter/parse.c
libdtracy_a_SOURCES += $(filter_sources)
