package recorder

import _ "embed"

//go:embed lib/amd64.so
var library []byte
