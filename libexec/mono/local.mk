mono_sources = \
	libexec/mono/cache.c libexec/mono/cache.h \
	libexec/mono/calls.c libexec/mono/calls.h \
	libexec/mono/corlib.c libexec/mono/corlib.h \
	libexec/mono/events.c \
	libexec/mono/names.c libexec/mono/names.h \
	libexec/mono/overflow.h libexec/mono/x86/overflow.c \
	libexec/mono/perf_map.c libexec/mono/perf_map.h \
	libexec/mono/probes.h \
	libexec/mono/profiler.c libexec/mono/profiler.h \
	libexec/mono/text.h \
	libexec/mono/tuning.c libexec/mono/tuning.h \
	libexec/mono/x86/site.h
EXTRA_DIST += $(mono_sources)

if HAVE_MONO
mono_module = libexec/mono/libmono-profiler-dtracy.so
monodir = $(pkglibexecdir)/mono
mono_DATA = $(mono_module)
CLEANFILES += $(mono_module)
AM_CPPFLAGS += $(MONO_CFLAGS:-I%=-isystem %)

$(mono_module): $(mono_sources) $(filter_sources)
	$(link_helper) $(PCRE2_LIBS)
endif
