package objfile

import "runtime"

// Release takes the pages that have been read out of this process's memory. The file stays readable.
func (b *Binary) Release() { b.file.release() }

// Release is Binary.Release for the large files whose debug info was read since the last call, and does not wait for it.
// Answers are cached, so those pages are seldom needed again, and to leave them all to the exit would delay that.
func (s *Space) Release() {
	const large = 256 << 10
	var files []*file
	for _, m := range s.modules() {
		if !m.opened.Load() {
			continue
		}
		if source := m.file.foundSource.Load(); source != nil && len(source.debug.data) > large && source.debug.dwarfUsed.Swap(false) {
			files = append(files, source.debug)
		}
	}
	if files != nil {
		go func() {
			for _, f := range files {
				f.release()
			}
		}()
	}
}

func (f *file) release() {
	f.Release(f.data)
	runtime.KeepAlive(f) // once it is unmapped, its addresses may be another's
}
