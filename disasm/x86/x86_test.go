package x86

import (
	"encoding/hex"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"lockspy/internal/testkit/fixture"
)

// The C and mathematics libraries have code for every vector extension.
func TestAgreesWithObjdump(t *testing.T) {
	fixture.Need(t, "objdump", "x86_64-linux-gnu-gcc-12")
	sizes := map[string]int{"BYTE": 1, "WORD": 2, "DWORD": 4, "QWORD": 8, "TBYTE": 10, "OWORD": 16, "XMMWORD": 16, "YMMWORD": 32, "ZMMWORD": 64}
	operand := regexp.MustCompile(`(\w+) PTR`)
	for _, name := range []string{"libc.so.6", "libm.so.6"} {
		file := strings.TrimSpace(fixture.Run(t, "x86_64-linux-gnu-gcc-12", "-print-file-name="+name))
		listing, err := exec.Command("objdump", "-d", "-Mintel", "--insn-width=15", file).Output()
		if err != nil {
			t.Fatal(err)
		}
		accesses, faults := 0, 0
		for line := range strings.Lines(string(listing)) {
			parts := strings.Split(line, "\t")
			if len(parts) != 3 || strings.Contains(parts[2], "(bad)") || strings.HasPrefix(parts[1], "9b d") { // objdump joins fwait to what follows
				continue
			}
			code, _ := hex.DecodeString(strings.ReplaceAll(parts[1], " ", ""))
			var in Instruction
			isRight := in.Decode(append(code, 0x90, 0x90)) && len(in.Bytes) == len(code)
			if a := in.Access(); isRight && a.Size > 0 {
				accesses++
				at := operand.FindStringSubmatchIndex(parts[2])
				isRight = at == nil || a.Size <= sizes[parts[2][at[2]:at[3]]] && (!a.Writes || !strings.Contains(parts[2][:at[0]], ","))
			}
			if !isRight {
				if t.Errorf("%d bytes, %+v: %s", len(in.Bytes), in.Access(), line); faults > 20 {
					return
				}
				faults++
			}
		}
		if accesses < 10000 {
			t.Errorf("%s has only %d accesses", name, accesses)
		}
	}
}

func TestAccess(t *testing.T) {
	for code, want := range map[string]Access{
		"488907":           {8, true, Move, None},       // mov %rax,(%rdi)
		"8a27":             {1, false, Move, RAX},       // mov (%rdi),%ah
		"0fb70e":           {2, false, Move, RCX},       // movzwl (%rsi),%ecx
		"833f00":           {4, false, Move, None},      // cmpl $0,(%rdi)
		"030f":             {4, false, Arithmetic, RCX}, // add (%rdi),%ecx
		"ff07":             {4, true, Arithmetic, None}, // incl (%rdi)
		"f00fc107":         {4, true, Locked, None},     // lock xadd %eax,(%rdi)
		"8707":             {4, true, Exchange, None},   // xchg %eax,(%rdi)
		"f0480fc70f":       {16, true, Exchange, None},  // lock cmpxchg16b (%rdi)
		"f20f1107":         {8, true, Move, None},       // movsd %xmm0,(%rdi)
		"c5fe7f07":         {32, true, Plain, None},     // vmovdqu %ymm0,(%rdi)
		"62f1fe486f4e01":   {64, false, Plain, None},    // vmovdqu64 0x40(%rsi),%zmm1
		"62f1fe496f4e01":   {0, false, Plain, None},     // the same under a mask
		"0f4507":           {0, false, Plain, None},     // cmovne (%rdi),%eax
		"0f1f840000000000": {0, false, Plain, None},     // nopl
	} {
		var in Instruction
		if bytes, _ := hex.DecodeString(code); !in.Decode(bytes) || in.Access() != want {
			t.Errorf("%s: %+v, want %+v", code, in.Access(), want)
		}
	}
}

func TestOperands(t *testing.T) {
	const rcx, rdi Registers = 1 << RCX, 1 << RDI
	for code, want := range map[string]Operands{
		"8a27":     {Written: rax, Address: rdi},                                      // mov (%rdi),%ah
		"488907":   {Sources: rax, Address: rdi, HasEffect: true},                     // mov %rax,(%rdi)
		"030f":     {Updated: rcx, Written: rcx | Flags, Address: rdi},                // add (%rdi),%ecx
		"31c0":     {Written: rax | Flags},                                            // xor %eax,%eax
		"85c8":     {Sources: rax | rcx, Written: Flags, Joins: true},                 // test %ecx,%eax
		"8d0408":   {Sources: rcx, Updated: rax, Written: rax},                        // lea (%rax,%rcx),%eax
		"0f45c1":   {Sources: rcx | Flags, Updated: rax, Written: rax, Selects: true}, // cmovne %ecx,%eax
		"f20f1007": {Written: xmm0, Address: rdi},                                     // movsd (%rdi),%xmm0
		"0f1f00":   {},                                                                // nopl (%rax)
		"c5fe7f07": {},                                                                // vmovdqu %ymm0,(%rdi)
	} {
		var in Instruction
		if bytes, _ := hex.DecodeString(code); !in.Decode(bytes) {
			t.Fatalf("%s is no instruction", code)
		}
		if got, ok := in.Operands(); got != want || ok != (want != Operands{}) {
			t.Errorf("%s: %+v, %v, want %+v", code, got, ok, want)
		}
	}
}
