#include "go_asm.h"
#include "textflag.h"

#define SYS_clone 220
#define SYS_exit 93
#define LIKE_VFORK 0x4111 // CLONE_VFORK | CLONE_VM | SIGCHLD

// The child runs on its parent's stack, and so must not write to it.
TEXT ·vfork(SB), NOSPLIT, $0-32
	MOVD calls+0(FP), R9
	MOVD count+8(FP), R10
	MOVD failure+16(FP), R11
	MOVD $LIKE_VFORK, R0
	MOVD $0, R1
	MOVD $SYS_clone, R8
	SVC
	CBZ R0, child
	MOVD R0, pid+24(FP)
	RET

child:
	MOVD call_number(R9), R8
	MOVD (call_args+0)(R9), R0
	MOVD (call_args+8)(R9), R1
	MOVD (call_args+16)(R9), R2
	MOVD (call_args+24)(R9), R3
	SVC
	ADD $call__size, R9
	SUB $1, R10
	CBNZ R10, child
	MOVD R0, (R11)
	MOVD $127, R0
	MOVD $SYS_exit, R8
	SVC
	UNDEF
