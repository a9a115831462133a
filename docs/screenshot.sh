#!/bin/sh
# Makes docs/screenshot.png: lockspy attach on a program that has really deadlocked.
# Needs Go, a C compiler, rsvg-convert and the font DejaVu Sans Mono.
set -eu
cd "$(dirname "$0")/.."
work=$(mktemp -d)
target=
trap '[ -z "$target" ] || kill "$target"; rm -r "$work"' EXIT

go build -o "$work/" ./cmd/lockspy ./internal/testkit/vterm/screenshot
cp testdata/ui/ledgerd.c testdata/fixture.h "$work"
# The source is named by a relative path, so that the picture shows no folder of this machine.
(cd "$work" && cc -O2 -g -pthread -fdebug-prefix-map="$work"=. ledgerd.c -o ledgerd)

mkfifo "$work/output"
(cd "$work" && exec ./ledgerd >output) &
target=$!
read -r _ <"$work/output"
sleep 3 # so that the waits have an age

(cd "$work" && ./screenshot -width 162 -height 30 ./lockspy attach "$target") >"$work/screen.svg"
rsvg-convert --zoom 1.5 "$work/screen.svg" >docs/screenshot.png
