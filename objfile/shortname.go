package objfile

// ShortName returns the qualified name that a symbol has in the source.
func ShortName(raw string) string { return shortName(raw) }
