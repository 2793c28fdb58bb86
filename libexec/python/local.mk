python_sources = libexec/python/entries.c libexec/python/standin.h
EXTRA_DIST += $(python_sources)

if HAVE_PYTHON
python_standin = libexec/python/entries.so
pythonhelperdir = $(pkglibexecdir)/python
pythonhelper_DATA = $(python_standin)
CLEANFILES += $(python_standin)

$(python_standin): $(python_sources)
	$(link_helper)
endif
