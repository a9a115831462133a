package recorder

import _ "embed"

//go:embed lib/amd64.so
var library []byte

//go:embed lib/scheduler-amd64.so
var schedulerLibrary []byte

//go:embed lib/races-amd64.so
var racesLibrary []byte
