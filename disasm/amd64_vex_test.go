package disasm

import (
	"slices"
	"testing"
)

func TestInstructionsWithVEX(t *testing.T) {
	const after = "\x48\x89\xdf\x90\x90\x90\x90\x90"
	for _, e := range []struct {
		name, code string
		writes     []int
	}{
		{"vzeroupper", "\xc5\xf8\x77", nil},
		{"vzeroall", "\xc5\xfc\x77", nil},
		{"vzeroupper, spelt long", "\xc4\xe1\x78\x77", nil},
		{"vpxor %xmm0,%xmm0,%xmm0", "\xc5\xf9\xef\xc0", nil},
		{"vmovq %xmm0,%rbx", "\xc4\xe1\xf9\x7e\xc3", []int{rbx}},
		{"vmovdqu64 0x40(%rsi),%zmm1", "\x62\xf1\xfe\x48\x6f\x4e\x01", nil},
		{"shlx %rax,%rcx,%r12", "\xc4\x62\xf9\xf7\xe1", []int{12}},
		{"andn 8(%rsp),%rax,%rbx", "\xc4\xe2\xf8\xf2\x5c\x24\x08", []int{rbx}},
		{"blsr %rax,%rbx", "\xc4\xe2\xe0\xf3\xc8", []int{rbx}},
		{"mulx %rcx,%rbx,%rsi", "\xc4\xe2\xe3\xf6\xf1", []int{rbx, rsi}},
		{"rorx $3,0(%rip),%rdx", "\xc4\xe3\xfb\xf0\x15\x00\x00\x00\x00\x03", []int{rdx}},
	} {
		in := decodeAMD64([]byte(e.code+after), 0x1000, nil)
		var writes []int
		for _, effect := range in.effects {
			if effect.register < flags {
				writes = append(writes, effect.register)
			}
		}
		if in.size != uint64(len(e.code)) || in.flow != flowNext || !slices.Equal(writes, e.writes) {
			t.Errorf("%s: size %d, flow %d, writes %v", e.name, in.size, in.flow, writes)
		}
	}
}
