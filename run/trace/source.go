package trace

import "bytes"

// SourceFrame is a call in an interpreted program.
type SourceFrame struct {
	Function, File string
	Line           int
}

// SourceFrames reads the payload of a SourceStack, which has for each frame a line of four bytes and two strings.
func (e *Event) SourceFrames() (frames []SourceFrame) {
	const lineSize = 4
	for rest := e.Payload; len(rest) > lineSize && rest[lineSize] != 0; {
		line := int32(le.Uint32(rest))
		var function, file []byte
		function, rest, _ = bytes.Cut(rest[lineSize:], []byte{0})
		file, rest, _ = bytes.Cut(rest, []byte{0})
		frames = append(frames, SourceFrame{string(function), string(file), max(int(line), 0)})
	}
	return frames
}
