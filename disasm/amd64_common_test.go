package disasm

import (
	"math/rand/v2"
	"reflect"
	"testing"
)

func TestCommonInstructionsAreDecodedAsX86asmDoes(t *testing.T) {
	random, common := rand.NewChaCha8([32]byte{}), 0
	for i := range 300_000 {
		code := make([]byte, longestInstruction)
		_, _ = random.Read(code)
		copy(code, [][]byte{{}, {0x0f}, {0x40 | code[0]&15}, {0x40 | code[0]&15, 0x0f}}[i%4])
		var quick, slow amd64
		if !quick.decodeCommon(code) {
			continue
		}
		if common++; !slow.decodeAny(code) || !reflect.DeepEqual(quick.instruction(1<<20), slow.instruction(1<<20)) {
			t.Fatalf("% x:\n got %+v\nwant %+v", code, quick.decoded, slow.decoded)
		}
	}
	if common < 50_000 {
		t.Errorf("only %d were taken for common ones", common)
	}
}
