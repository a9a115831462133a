# Building and testing need only the go command; this file is for releases.

VERSION := $(lastword $(shell go run ./cmd/lockspy --version))
ARCHES := amd64 arm64
NFPM := go run github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0

# One commit always gives the same bytes.
SOURCE_DATE_EPOCH ?= $(shell git log -1 --format=%ct 2>/dev/null || date +%s)
export VERSION SOURCE_DATE_EPOCH

.PHONY: dist dist/changelog.gz docs clean

# Tarballs, .deb and .rpm for each architecture, and their checksums.
dist: $(ARCHES:%=dist-%)
	cd dist && sha256sum lockspy?$(VERSION)* >SHA256SUMS

# dist/ARCH is laid out as the installation prefix, and is what all three formats hold.
# The symbol table stays: internal/spawn needs it to learn which signals lockspy inherited as ignored.
dist-%: dist/changelog.gz
	rm -rf dist/$*
	CGO_ENABLED=0 GOOS=linux GOARCH=$* go build -trimpath -ldflags '-w -X main.version=$(VERSION)' -o dist/$*/bin/lockspy ./cmd/lockspy
	install -t dist/$*/bin deploy/lockspy-probe deploy/lockspy-core-handler
	install -Dm644 packaging/lockspy.1 dist/$*/share/man/man1/lockspy.1
	gzip -9n dist/$*/share/man/man1/lockspy.1
	install -Dm644 packaging/lockspy.bash dist/$*/share/bash-completion/completions/lockspy
	install -Dm644 packaging/lockspy.zsh dist/$*/share/zsh/site-functions/_lockspy
	install -Dm644 packaging/lockspy.fish dist/$*/share/fish/vendor_completions.d/lockspy.fish
	install -Dm644 -t dist/$*/lib/systemd/system deploy/lockspy-watch.service
	install -Dm644 -t dist/$*/share/doc/lockspy LICENSE $(wildcard *.md)
	install -Dm644 -t dist/$*/share/doc/lockspy/docs docs/*.md
	find dist/$* -exec touch -d @$(SOURCE_DATE_EPOCH) {} +
	tar -czf dist/lockspy-$(VERSION)-linux-$*.tar.gz -C dist --transform 's,^$*,lockspy-$(VERSION),' \
		--sort=name --owner=0 --group=0 --numeric-owner --mode=go=rX $*
	ARCH=$* $(NFPM) package --config packaging/nfpm.yaml --target dist --packager deb
	ARCH=$* $(NFPM) package --config packaging/nfpm.yaml --target dist --packager rpm

# Debian wants this name and format of a package whose version has no revision.
dist/changelog.gz:
	mkdir -p dist
	printf 'lockspy (%s) unstable; urgency=medium\n\n  * CHANGELOG.md, beside this file, has the changes of each release.\n\n -- %s  %s\n' \
		$(VERSION) "$$(sed -n 's/^maintainer: //p' packaging/nfpm.yaml)" "$$(date -uRd @$(SOURCE_DATE_EPOCH))" | gzip -9n >$@
	touch -d @$(SOURCE_DATE_EPOCH) $@

# Rewrites docs/commands.md, the man page and the completions from the command definitions.
docs:
	go test ./cmd/lockspy -count=1 -run '^TestGeneratedFiles$$' -regenerate

clean:
	rm -rf dist
