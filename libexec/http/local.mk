http_sources = libexec/http/http.c libexec/http/http.h
httpdir = $(pkglibexecdir)/http
http_DATA = libexec/http/http.so
EXTRA_DIST += $(http_sources)
CLEANFILES += $(http_DATA)

libexec/http/http.so: $(http_sources)
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && $(link_for_target) $(HTTP_CFLAGS) -o $@ $(filter %.c,$^) $(HTTP_LIBS)
