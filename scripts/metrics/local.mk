metrics_unit = scripts/metrics/dtracy-metrics@.service
systemdunitdir = $(prefix)/lib/systemd/system
systemdunit_DATA = $(metrics_unit)
metricsexamplesdir = $(docdir)/examples/metrics
dist_metricsexamples_DATA = \
	scripts/metrics/prometheus.yml scripts/metrics/queries.d scripts/metrics/queries.env
EXTRA_DIST += $(metrics_unit).in
CLEANFILES += $(metrics_unit)

$(metrics_unit): $(metrics_unit).in Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(fill_in) $< >$@
