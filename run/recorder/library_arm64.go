package recorder

import _ "embed"

//go:embed lib/arm64.so
var library []byte

//go:embed lib/scheduler-arm64.so
var schedulerLibrary []byte

var racesLibrary []byte
