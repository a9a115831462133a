package vm

import (
	"sort"
	"strings"
)

// code is where the JVM keeps the machine code that it has made.
type code struct {
	heaps                 []codeHeap
	interpreter           span
	callStubReturnAddress uint64
	sites                 map[uint64]*site
}

type span struct{ start, end uint64 }

func (s span) has(addr uint64) bool { return s.start <= addr && addr < s.end }

// codeHeap is divided into segments. Its map has a byte for each: how many segments back to go towards the start of the block.
type codeHeap struct {
	span
	segmentMap, segmentShift uint64
}

func (vm *VM) readCode() code {
	const mostHeaps = 8
	queue := vm.u64(0, "AbstractInterpreter::_code")
	start := vm.u64(queue, "StubQueue::_stub_buffer")
	c := code{
		interpreter:           span{start, start + vm.u32(queue, "StubQueue::_buffer_limit")},
		callStubReturnAddress: vm.u64(0, "StubRoutines::_call_stub_return_address"), sites: map[uint64]*site{},
	}
	add := func(heap uint64) {
		memory := heap + vm.fields["CodeHeap::_memory"]
		c.heaps = append(c.heaps, codeHeap{
			span{vm.u64(memory, "VirtualSpace::_low"), vm.u64(memory, "VirtualSpace::_high_boundary")},
			vm.u64(heap+vm.fields["CodeHeap::_segmap"], "VirtualSpace::_low"), vm.u32(heap, "CodeHeap::_log2_segment_size"),
		})
	}
	if only := vm.u64(0, "CodeCache::_heap"); only != 0 {
		add(only)
	}
	heaps := vm.u64(0, "CodeCache::_heaps")
	for i := range min(vm.u32(heaps, "GrowableArrayBase::_len"), mostHeaps) {
		add(vm.word(vm.u64(heaps, "GrowableArray<int>::_data") + 8*i))
	}
	return c
}

// IsGenerated reports whether an address lies in code that the JVM has made. It may be called concurrently.
func (vm *VM) IsGenerated(pc uint64) bool { return vm.codeHeapOf(pc) != nil }

func (vm *VM) codeHeapOf(pc uint64) *codeHeap {
	for i := range vm.code.heaps {
		if vm.code.heaps[i].has(pc) {
			return &vm.code.heaps[i]
		}
	}
	return nil
}

// blobAt returns the CodeBlob that an address lies in, or 0.
func (vm *VM) blobAt(pc uint64) uint64 {
	const free, mostHops = 0xff, 1 << 14
	heap := vm.codeHeapOf(pc)
	if heap == nil {
		return 0
	}
	segment := (pc - heap.start) >> heap.segmentShift
	for range mostHops {
		back := vm.uint(heap.segmentMap+segment, 1)
		if back == free || back > segment {
			break
		}
		if segment -= back; back == 0 {
			if blob := heap.start + segment<<heap.segmentShift + vm.sizes["HeapBlock"]; pc-blob < vm.u32(blob, "CodeBlob::_size") {
				return blob
			}
			break
		}
	}
	return 0
}

// site is a place in compiled code, or in one of the JVM's stubs.
type site struct {
	frameSize uint64 // in bytes; 0 if it has no frame of a fixed size
	frames    []Frame
	// deoptimised is set if the real return address has been moved into the frame, at originalPC.
	deoptimised bool
	originalPC  uint64
}

// siteAt returns nil for an address that is not in such code.
func (vm *VM) siteAt(pc uint64) *site {
	s, known := vm.code.sites[pc]
	if !known {
		s = vm.readSite(pc)
		vm.code.sites[pc] = s
	}
	return s
}

func (vm *VM) readSite(pc uint64) *site {
	blob := vm.blobAt(pc)
	if blob == 0 {
		return nil
	}
	s := &site{frameSize: 8 * uint64(max(int32(vm.u32(blob, "CodeBlob::_frame_size")), 0))}
	if !strings.HasSuffix(vm.text(vm.u64(blob, "CodeBlob::_name")), "nmethod") {
		return s
	}
	for _, handler := range [...]string{"deopt_handler", "deopt_mh_handler"} {
		if pc == vm.u64(blob, "CompiledMethod::_"+handler+"_begin") || pc == blob+vm.i32(blob, "nmethod::_"+handler+"_offset") {
			s.deoptimised, s.originalPC = true, vm.i32(blob, "nmethod::_orig_pc_offset")
			return s
		}
	}
	if s.frames = vm.scopesAt(blob, pc); len(s.frames) == 0 { // as in the wrapper of a native method
		if m := vm.method(vm.u64(blob, "nmethod::_method")); m != nil {
			s.frames = []Frame{{Method: m}}
		}
	}
	return s
}

// debugInfo is where a compiled method has its table of addresses, their scopes, and the methods that those refer to.
type debugInfo struct {
	table           span
	scopes, methods uint64
}

func (vm *VM) debugInfoOf(blob uint64) debugInfo {
	table, scopes := vm.i32(blob, "nmethod::_scopes_pcs_offset"), vm.i32(blob, "nmethod::_scopes_data_offset")
	methods := vm.fields["nmethod::_metadata_offset"]
	if !vm.has("nmethod::_immutable_data") {
		return debugInfo{
			span{blob + table, blob + vm.i32(blob, "nmethod::_dependencies_offset")},
			max(blob+scopes, vm.u64(blob, "CompiledMethod::_scopes_data_begin")), blob + vm.uint(blob+methods, 4),
		}
	}
	data := vm.u64(blob, "nmethod::_immutable_data")
	info := debugInfo{span{data + table, data + scopes}, data + scopes, blob + vm.u32(blob, "CodeBlob::_data_offset") + vm.uint(blob+methods, 2)}
	if vm.has("CodeBlob::_mutable_data") {
		info.methods = vm.u64(blob, "CodeBlob::_mutable_data") + vm.u32(blob, "CodeBlob::_relocation_size")
	}
	return info
}

// scopesAt returns the Java frames at an address in a compiled method, or at the next address that has any.
func (vm *VM) scopesAt(blob, pc uint64) (frames []Frame) {
	const deepest, mostEntries = 256, 1 << 20
	info, size := vm.debugInfoOf(blob), max(vm.sizes["PcDesc"], 1)
	offset := int32(pc - max(vm.u64(blob, "CodeBlob::_code_begin"), blob+vm.u32(blob, "CodeBlob::_code_offset")))
	count := (info.table.end - info.table.start) / size
	if count > mostEntries {
		return nil
	}
	entry := func(i int) uint64 { return info.table.start + uint64(i)*size }
	i := sort.Search(int(count), func(i int) bool { return int32(vm.u32(entry(i), "PcDesc::_pc_offset")) >= offset })
	if i == int(count) {
		return nil
	}
	for scope := vm.u32(entry(i), "PcDesc::_scope_decode_offset"); scope != 0 && len(frames) < deepest; {
		s := stream{vm, info.scopes + scope}
		scope = s.uint()
		m := vm.method(vm.word(info.methods + 8*(s.uint()-1)))
		if m == nil {
			return nil
		}
		f := Frame{Method: m, Index: max(int(s.uint())-1, 0), Inlined: scope != 0}
		if locals := s.uint(); locals != 0 {
			f.locals = info.scopes + locals
		}
		frames = append(frames, f)
	}
	return frames
}
