// The section .stubs never runs where it is. races/translate puts it at the start of every copy
// of a file's code, so it may refer only to itself and to the thread's record.
#include "layout.h"

// Calls a function with a pointer to a struct saved, and keeps every register that it leaves alone there.
.macro call_saving function:vararg
    pushf
    .irp r, rax, rcx, rdx, rbx, rsi, rdi, r8, r9, r10, r11
    push %\r
    .endr
    cld
    mov %rsp, %rdi
    mov %rsp, %rbx
    and $-16, %rsp
    call \function
    mov %rbx, %rsp
    .irp r, r11, r10, r9, r8, rdi, rsi, rbx, rdx, rcx, rax
    pop %\r
    .endr
    popf
.endm

// Finds the route for the address in rcx, and leaves its end in rax. It changes rcx and rdx, but no flag.
.macro look_up
    movzwl %cx, %eax
    not %rcx
    lea 1(%rcx), %rdx
    mov %gs:AT_ROUTES, %rcx
    mov (%rcx,%rax,8), %rcx
1:  jrcxz 4f
    mov %rcx, %rax
    mov 8(%rax), %rcx
    lea (%rcx,%rdx), %rcx
    jrcxz 2f
    mov (%rax), %rcx
    jmp 1b
2:  mov 16(%rax), %rax
3:
.endm

// Follows the code that follows look_up.
.macro ask_for_route returning
4:  lea -RED_ZONE(%rsp), %rsp
    push $\returning
    call_saving *%gs:AT_ROUTE
    lea RED_ZONE + 8(%rsp), %rsp
    jmp 3b
.endm

// Nothing below the stack pointer is in use at a return.
.macro return_to_copy
    mov %rax, -8(%rsp)
    mov %rcx, -16(%rsp)
    mov %rdx, -24(%rsp)
    mov (%rsp), %rcx
    look_up
    mov %rax, (%rsp)
    movq $0, %gs:AT_CALLERS
    mov -8(%rsp), %rax
    mov -16(%rsp), %rcx
    mov -24(%rsp), %rdx
    ret
    ask_for_route 1
.endm

// A check is called below the red zone, with the address in rdi and the old rdi on the stack.
.macro begin_check keep_flags
    push %rax
    push %rcx
    .if \keep_flags
    lahf
    seto %al
    push %rax
    .endif
.endm

.macro end_check keep_flags
    .if \keep_flags
    pop %rax
    add $0x7f, %al
    sahf
    .endif
    pop %rcx
    pop %rax
    mov 8(%rsp), %rdi
    ret $RED_ZONE + 8
.endm

.macro check_slowly keep_flags
    .irp r, rdx, rsi, r8, r9, r10, r11
    push %\r
    .endr
    mov 64 + 8 * \keep_flags(%rsp), %rsi
    lea 80 + 8 * \keep_flags + RED_ZONE(%rsp), %rdx
    mov %rbp, %rcx
    call *%gs:AT_CHECK
    .irp r, r11, r10, r9, r8, rsi, rdx
    pop %\r
    .endr
    end_check \keep_flags
.endm

// Returns at once if the granule's filter says that the thread has made such an access in this epoch, or
// that a read under the same busy lock has been made since the last write.
.macro check_quickly keep_flags, writes, size
    .balign 64
quick_\keep_flags\writes\size:
    begin_check \keep_flags
    mov %rdi, %rax
    shr $CHUNK_BITS, %rax
    and $CHUNKS - 1, %eax
    mov %gs:AT_DIRECTORY, %rcx
    mov (%rcx,%rax,8), %rax
    test %rax, %rax
    jz slow_\keep_flags
    mov %edi, %ecx
    and $(1 << CHUNK_BITS) - 8, %ecx
    mov (%rax,%rcx,4), %rax
    xor %gs:AT_STAMP, %rax
    mov %edi, %ecx
    and $7, %ecx
    test %rax, %gs:AT_MASKS + 64 * (4 * \writes + \size)(,%rcx,8)
    .if \writes
    jnz slow_\keep_flags
    .else
    jnz 2f
    .endif
1:  end_check \keep_flags
    .if !\writes
2:  test $CONSTANT, %eax
    jnz 1b
    xor %gs:AT_STAMP, %rax
    xor %gs:AT_LOCK_STAMP, %rax
    test %rax, %gs:AT_MASKS + 64 * \size(,%rcx,8)
    jz 1b
    jmp slow_\keep_flags
    .endif
.endm

.macro for_each_quick_check do
    .irp keep_flags, 0, 1
    .irp writes, 0, 1
    .irp size, 0, 1, 2, 3
    \do \keep_flags, \writes, \size
    .endr
    .endr
    .endr
.endm

.macro list_quick_check keep_flags, writes, size
    .long quick_\keep_flags\writes\size - stubs
.endm

    .section .stubs, "a", @progbits
    .balign 64
stubs:
    .irp stub, on_return, on_call, on_jump, before_call, after_call, string_op, any_access
    .long \stub - stubs
    .endr
    for_each_quick_check list_quick_check

    .balign 64
on_return:
    return_to_copy

// As the entrance of a function, with the target in rcx and the old rcx in the record.
    .balign 64
on_call:
    mov %rax, (%rsp)
    mov %rdx, -16(%rsp)
    look_up
    mov %rax, %gs:AT_TARGET
    movq $0, %gs:AT_CALLERS
    mov -8(%rsp), %rax
    mov %gs:AT_RCX, %rcx
    mov -16(%rsp), %rdx
    jmp *%gs:AT_TARGET
    ask_for_route 0

    .balign 64
on_jump:
    mov %rax, %gs:AT_RAX
    mov %rdx, %gs:AT_RDX
    look_up
    mov %rax, %gs:AT_TARGET
    mov %gs:AT_RAX, %rax
    mov %gs:AT_RCX, %rcx
    mov %gs:AT_RDX, %rdx
    jmp *%gs:AT_TARGET
    ask_for_route 0

before_call:
    call_saving *%gs:AT_BEFORE_CALL
    ret $RED_ZONE

after_call:
    call_saving *%gs:AT_AFTER_CALL
    ret $RED_ZONE

string_op:
    call_saving *%gs:AT_STRING_OP
    ret $RED_ZONE + 8

any_access:
    begin_check 1
slow_1:
    check_slowly 1

    .balign 64
slow_0:
    check_slowly 0

    for_each_quick_check check_quickly

    .text

// Returns to the copy of its caller, which must not be one already.
    .globl enter_copy, landings, landing_slots
    .hidden enter_copy, landings, landing_slots
enter_copy:
    return_to_copy

// Code without a copy returns to one of these, in the place of the address in its slot. An unwinder finds that slot
// from the push. The frame passes for a signal's, or else libgcc could not tell it from its caller's by the stack pointer.
    .balign LANDING_SIZE
    .cfi_startproc simple
    .cfi_signal_frame
    .cfi_def_cfa %rsp, 0
    // The return address is *(start + 6 + *(int32 *)(start + 2)) - 1, where start is rip & -16.
    .cfi_escape 0x16, 16, 16, 0x80, 0, 0x09, 0xf0, 0x1a, 0x12, 0x23, 2, 0x94, 4, 0x22, 0x23, 6, 0x06, 0x31, 0x1c
    .skip LANDING_SIZE, 0xcc
landings:
    .set slot, 0
    .rept LANDINGS
    push landing_slots + 8 * slot(%rip)
    jmp land
    .balign LANDING_SIZE, 0xcc
    .set slot, slot + 1
    .endr
    .cfi_endproc

land:
    call_saving native_land
    jmp enter_copy

    .bss
    .balign 8
landing_slots:
    .skip 8 * LANDINGS

    .section .note.GNU-stack, "", @progbits
