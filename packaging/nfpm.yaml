# The .deb and the .rpm. "make dist" fills dist/ARCH and sets the variables.
name: lockspy
version: ${VERSION}
arch: ${ARCH}
section: devel
license: MIT
maintainer: The lockspy authors <maintainers@lockspy.example>
description: |
  tell why a Linux process hangs
  Shows which threads wait for which locks, who holds them and at which lines,
  in a live process or a core file, without disturbing the process.
rpm:
  buildhost: localhost
scripts:
  preremove: packaging/preremove
  postremove: packaging/postremove
contents:
  - {src: "dist/${ARCH}/bin/*", dst: /usr/bin/, expand: true}
  - {src: "dist/${ARCH}/lib/systemd/system/*", dst: /usr/lib/systemd/system/, expand: true}
  - {src: "dist/${ARCH}/share/man/man1/*", dst: /usr/share/man/man1/, expand: true}
  - {src: "dist/${ARCH}/share/doc/lockspy", dst: /usr/share/doc/lockspy, type: tree, expand: true}
  - {src: LICENSE, dst: /usr/share/doc/lockspy/copyright, packager: deb}
  - {src: dist/changelog.gz, dst: /usr/share/doc/lockspy/changelog.gz, packager: deb, file_info: {mode: 0644}}
  - {src: packaging/lockspy.bash, dst: /usr/share/bash-completion/completions/lockspy}
  - {src: packaging/lockspy.fish, dst: /usr/share/fish/vendor_completions.d/lockspy.fish}
  - {src: packaging/lockspy.zsh, dst: /usr/share/zsh/vendor-completions/_lockspy, packager: deb}
  - {src: packaging/lockspy.zsh, dst: /usr/share/zsh/site-functions/_lockspy, packager: rpm}
