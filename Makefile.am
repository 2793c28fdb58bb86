AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir) $(DEPS_CFLAGS)
AM_CFLAGS = -std=gnu17 -pthread -Wall -Wextra $(WERROR)

# Everything but main(), so that tests link the same code.
noinst_LIBRARIES = libdtracy.a
libdtracy_a_SOURCES =
LDADD = libdtracy.a $(DEPS_LIBS)

bin_PROGRAMS =
check_PROGRAMS =
CLEANFILES =
EXTRA_DIST =

include lang/local.mk
include libexec/filter/local.mk
include libexec/probes/local.mk
include libexec/http/local.mk
include libexec/java-agent/local.mk
include libexec/mono/local.mk
include libexec/ruby/local.mk
include providers/local.mk
include providers/runtimes/local.mk
include runtime/local.mk
include scripts/local.mk
include scripts/metrics/local.mk
include tests/local.mk
