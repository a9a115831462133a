package objfile

import (
	"encoding/hex"
	"path"
	"runtime"

	"lockspy/objfile/internal/wire"
)

// sharedLink names the file into which dwz has moved what several debug files have in common.
type sharedLink struct{ path, id string }

// sharedLink reads GNU's link or DWARF 5's. Its id is empty if the file has neither.
func (f *file) sharedLink() sharedLink {
	if name, id := f.link(".gnu_debugaltlink"); len(id) > 0 {
		return sharedLink{name, hex.EncodeToString(id)}
	}
	defer f.leave(f.enter())
	if link, isShared := f.readDebugSup(); !isShared {
		return link
	}
	return sharedLink{}
}

// readDebugSup reads section 7.3.6 of DWARF 5. Both ends of the link have it, with the same checksum.
func (f *file) readDebugSup() (link sharedLink, isShared bool) {
	section := f.debugSection("sup")
	r := wire.Reader{Data: section.Bytes(0, 2*pageSize)}
	if !r.More() {
		return link, false
	}
	r.Bytes(2) // the version
	isShared = r.U8() != 0
	link.path = string(r.CString())
	link.id = hex.EncodeToString(r.Bytes(r.ULEB()))
	runtime.KeepAlive(section)
	return link, isShared
}

// sharedFile follows a link, or returns nil.
func (d *finder) sharedFile(link sharedLink) *file {
	if link.id == "" {
		return nil
	}
	paths := []string{link.path}
	if !path.IsAbs(link.path) {
		// It is relative to the debug file, which lies beside the object or in its mirror.
		home := path.Dir(d.path)
		paths = []string{path.Join(home, link.path), path.Join(systemDebugDir, home, link.path)}
	}
	for _, open := range d.roots {
		for _, path := range paths {
			if shared, err := d.store.adopt(open(path)); err == nil && shared.buildID == link.id {
				return shared
			}
		}
	}
	for shared := range d.withBuildID(link.id) {
		return shared
	}
	return nil
}
