#include "go_asm.h"
#include "textflag.h"

#define SYS_clone 56
#define SYS_exit 60
#define LIKE_VFORK 0x4111 // CLONE_VFORK | CLONE_VM | SIGCHLD

// The child runs on its parent's stack, and so must not write to it.
TEXT ·vfork(SB), NOSPLIT, $0-32
	MOVQ calls+0(FP), BX
	MOVQ count+8(FP), R12
	MOVQ failure+16(FP), R13
	MOVQ $LIKE_VFORK, DI
	XORL SI, SI
	MOVQ $SYS_clone, AX
	SYSCALL
	TESTQ AX, AX
	JZ child
	MOVQ AX, pid+24(FP)
	RET

child:
	MOVQ call_number(BX), AX
	MOVQ (call_args+0)(BX), DI
	MOVQ (call_args+8)(BX), SI
	MOVQ (call_args+16)(BX), DX
	MOVQ (call_args+24)(BX), R10
	SYSCALL
	ADDQ $call__size, BX
	DECQ R12
	JNZ child
	MOVQ AX, (R13)
	MOVQ $127, DI
	MOVQ $SYS_exit, AX
	SYSCALL
	UNDEF
