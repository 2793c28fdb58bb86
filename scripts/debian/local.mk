debian_files = $(addprefix scripts/debian/, changelog.in control.in copyright dtracy.install \
	dtracy.lintian-overrides libdtracy-probes-dev.install libdtracy-probes0.install \
	lintian-overrides rules source/format)
EXTRA_DIST += $(debian_files)

maintainer = Dtracy maintainers <maintainers@users.noreply.dtracy.example>

# Builds the packages from a copy of what `make dist` ships, and leaves them in the build folder.
deb:
	rm -rf deb-build && mkdir deb-build
	$(MAKE) $(AM_MAKEFLAGS) distdir distdir=deb-build/$(distdir) top_distdir=deb-build/$(distdir)
	cd deb-build/$(distdir) && cp -R scripts/debian . && for file in changelog control; do \
		$(fill_in) -e 's|[@]MAINTAINER@|$(maintainer)|' \
			-e "s|[@]DATE@|$$(date -R $${SOURCE_DATE_EPOCH:+-d @$$SOURCE_DATE_EPOCH})|" \
			-e "s|[@]BUILD_PACKAGES@|$$(./bootstrap packages | paste -sd,)|" \
			debian/$$file.in >debian/$$file || exit; \
	done
	cd deb-build/$(distdir) && unset MAKEFLAGS MAKELEVEL && dpkg-buildpackage --build=binary --no-sign
	lintian --fail-on error,warning deb-build/*.changes
	mv deb-build/*.deb . && rm -rf deb-build

.PHONY: deb
