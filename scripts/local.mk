scriptsdir = $(pkgdatadir)/scripts
dist_scripts_SCRIPTS = scripts/java_calls.d
EXTRA_DIST += scripts/demo/Primes.java
