package races

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path"
	"strings"
	"sync"
	"sync/atomic"

	"lockspy/objfile"
	"lockspy/run/races/translate"
	"lockspy/run/recorder"
	"lockspy/run/trace"
	"lockspy/snapshot"
)

// Copier gives the processes of one run the copies that they ask for.
type Copier struct {
	Recorder *recorder.Recorder
	store    *objfile.Store
	cache    *cache
	stubs    []byte
	release  string // tells this lockspy's copies from another's
	modules  map[uint64]*module
	working  sync.WaitGroup
	hasGrown atomic.Bool

	mu       sync.Mutex
	refusals []*trace.Event
}

type module struct {
	path   string
	header []byte
	asked  atomic.Bool
}

const headerPage = 4096

// NewCopier prepares a recording that looks for races.
func NewCopier(store *objfile.Store, sampling bool) (c *Copier, err error) {
	c = &Copier{store: store, modules: map[uint64]*module{}}
	if c.stubs, err = recorder.Stubs(); err != nil {
		return nil, err
	}
	own := ""
	if self, err := store.Open("/proc/self/exe"); err == nil {
		own = self.BuildID()
		self.Release()
	}
	c.release = fmt.Sprintf("%08x", crc32.ChecksumIEEE(append([]byte(own), c.stubs...)))
	if c.cache, err = openCache(); err != nil {
		return nil, err
	}
	if c.Recorder, err = recorder.NewForRaces(c.cache.path, sampling); err != nil {
		c.cache.Close()
		return nil, err
	}
	return c, nil
}

// Add reads the next event. Copies are made in the background.
func (c *Copier) Add(e *trace.Event) {
	m := c.modules[e.Value]
	switch {
	case e.Kind == trace.Module && m == nil && len(e.Payload) >= headerPage:
		c.modules[e.Value] = &module{path: path.Clean(e.Text(headerPage)), header: bytes.Clone(e.Payload[:headerPage])}
	case e.Kind != trace.Translate:
	case m == nil:
		c.answer(e.Value, "", nil)
	case m.asked.CompareAndSwap(false, true):
		id, level := e.Value, translate.LevelOf(m.path)
		if e.Kept == 1 || strings.Contains(m.path, recorder.LibraryName) { // its own library, or the scheduler
			level = translate.Bare
		}
		c.working.Go(func() {
			name, err := c.copy(m, level)
			m.asked.Store(false)
			c.answer(id, name, err)
		})
	}
}

func (c *Copier) answer(module uint64, name string, refusal error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if refusal != nil {
		name, c.refusals = "", append(c.refusals, &trace.Event{Kind: trace.Untranslated, Value: module, Payload: []byte(refusal.Error())})
	}
	c.Recorder.Answer(module, name)
}

func (c *Copier) copy(m *module, level translate.Level) (name string, err error) {
	binary, err := c.store.Open(m.path)
	if err != nil {
		return "", err
	}
	defer binary.Release()
	if !hasHeader(binary, m.header) {
		return "", errors.New("the file at its path is not the one that was loaded")
	}
	source, err := translate.NewSource(binary, level)
	if err != nil {
		return "", err
	}
	if name = source.Name() + "-" + c.release + imageSuffix; c.cache.has(name) {
		return name, nil
	}
	scratch, err := c.cache.scratch()
	if err != nil {
		return "", err
	}
	defer scratch.Close()
	c.hasGrown.Store(true)
	return name, c.cache.put(name, func(image *os.File) error { return source.Translate(c.stubs, image, scratch) })
}

// hasHeader compares the start of a file, which has its layout and its build ID. The loader may write to what follows those.
func hasHeader(binary *objfile.Binary, loaded []byte) bool {
	const withBuildID = 1024
	segments, own := binary.Segments(), make([]byte, withBuildID)
	if len(segments) == 0 {
		return false
	}
	own = own[:binary.Read(own[:min(withBuildID, segments[0].Stored)], segments[0].Start)]
	return len(own) > 0 && bytes.HasPrefix(loaded, own)
}

// Finish waits for the copies that are being made, and returns an event for each module that got none.
func (c *Copier) Finish() []*trace.Event {
	c.working.Wait()
	if c.hasGrown.Load() {
		c.cache.trim()
	}
	c.cache.Close()
	return c.refusals
}

// Original returns the address in a process's own code of one that may be in a copy.
func Original(mappings snapshot.Mappings, memory snapshot.Memory, address uint64) uint64 {
	if m := mappings.At(address); m != nil && strings.HasSuffix(m.Path, imageSuffix) {
		if original, ok := translate.Original(memory, m.Start, address); ok {
			return original
		}
	}
	return address
}
