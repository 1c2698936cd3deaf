# The code that stub.h describes, for x86-64. In the command it is only data. rbx points to the orders throughout.

    # Places in struct stub_orders. stub.c checks them.
    .set ORDERS_BYTES, 4096
    .set LIBRARY, 1792
    .set ERRNO_LOCATION, 3584
    .set PTHREAD_CREATE, 3592
    .set PTHREAD_SELF, 3600
    .set PTHREAD_DETACH, 3608
    .set DLOPEN, 3616
    .set DLSYM, 3624
    .set DLERROR, 3632
    .set THREAD_NAME, 3640
    .set ENTRY, 3656
    .set NO_THREAD, 3696

    .set RED_ZONE_BYTES, 128
    .set PUSHED_BYTES, 14 * 8
    # The registers of x87, SSE, AVX, AVX-512 and APX, which libc may change. It never uses AMX's large ones.
    .set VECTOR_PARTS, 0x800e7
    .set VECTOR_BYTES, 4096
    .set VECTOR_HEADER, 512
    # Variables, above the saved vectors.
    .set NEW_MASK, VECTOR_BYTES
    .set OLD_MASK, VECTOR_BYTES + 8
    .set NEW_THREAD, VECTOR_BYTES + 16

    .set SYS_WRITE, 1
    .set SYS_OPEN, 2
    .set SYS_CLOSE, 3
    .set SYS_MMAP, 9
    .set SYS_MUNMAP, 11
    .set SYS_SIGPROCMASK, 14
    .set SYS_PRCTL, 157

    .pushsection .rodata
    .balign 8
stub_start:
    pushfq
    .irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11, rbx, rbp, r12, r13
    push %\register
    .endr
    cld
    mov %rsp, %rbp
    lea PUSHED_BYTES + 8(%rbp), %rbx
    sub $VECTOR_BYTES + 64, %rsp
    and $-64, %rsp
    lea VECTOR_HEADER(%rsp), %rdi
    xor %eax, %eax
    mov $8, %ecx
    rep stosq
    mov $VECTOR_PARTS, %eax
    xor %edx, %edx
    xsave64 (%rsp)

    # The new thread inherits this mask, so it never takes one of the program's signals. 32 and 33 are libc's own.
    movabs $~(3 << 31), %rax
    mov %rax, NEW_MASK(%rsp)
    lea NEW_MASK(%rsp), %rsi
    lea OLD_MASK(%rsp), %rdx
    call .Lset_mask
    call *ERRNO_LOCATION(%rbx)
    mov %rax, %r12
    mov (%rax), %r13d

    xor %edi, %edi
    mov $ORDERS_BYTES, %esi
    mov $3, %edx                    # PROT_READ | PROT_WRITE
    mov $0x22, %r10d                # MAP_PRIVATE | MAP_ANONYMOUS
    or $-1, %r8
    xor %r9d, %r9d
    mov $SYS_MMAP, %eax
    syscall
    test %rax, %rax
    js .Lno_thread
    mov %rbx, %rsi
    mov %rax, %rdi
    mov $ORDERS_BYTES, %ecx
    rep movsb

    lea NEW_THREAD(%rsp), %rdi
    xor %esi, %esi
    lea .Lthread(%rip), %rdx
    mov %rax, %rcx
    call *PTHREAD_CREATE(%rbx)
    test %eax, %eax
    jz .Lgo_back
.Lno_thread:
    lea NO_THREAD(%rbx), %rax
    call .Lreport

.Lgo_back:
    mov %r13d, (%r12)
    lea OLD_MASK(%rsp), %rsi
    xor %edx, %edx
    call .Lset_mask
    mov $VECTOR_PARTS, %eax
    xor %edx, %edx
    xrstor64 (%rsp)
    mov %rbp, %rsp
    .irp register, r13, r12, rbp, rbx, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
    pop %\register
    .endr
    popfq
    ret $ORDERS_BYTES + RED_ZONE_BYTES

    # The new thread. It gets the copy of the orders.
.Lthread:
    push %rbx
    mov %rdi, %rbx
    mov $15, %edi                   # PR_SET_NAME
    lea THREAD_NAME(%rbx), %rsi
    mov $SYS_PRCTL, %eax
    syscall
    call *PTHREAD_SELF(%rbx)
    mov %rax, %rdi
    call *PTHREAD_DETACH(%rbx)
    lea LIBRARY(%rbx), %rdi
    mov $2, %esi                    # RTLD_NOW
    call *DLOPEN(%rbx)
    test %rax, %rax
    jz .Lno_library
    mov %rax, %rdi
    lea ENTRY(%rbx), %rsi
    call *DLSYM(%rbx)
    test %rax, %rax
    jz .Lno_library
    mov %rbx, %rdi
    pop %rbx
    jmp *%rax
.Lno_library:
    call *DLERROR(%rbx)
    call .Lreport
    mov %rbx, %rdi
    mov $ORDERS_BYTES, %esi
    mov $SYS_MUNMAP, %eax
    syscall
    pop %rbx
    ret

    # Sets the signal mask to that at rsi, and saves the old one at rdx.
.Lset_mask:
    mov $2, %edi                    # SIG_SETMASK
    mov $8, %r10d
    mov $SYS_SIGPROCMASK, %eax
    syscall
    ret

    # Writes the text at rax to the start of the attachment's file, 1,000 bytes of it at most.
.Lreport:
    mov %rax, %r8
    mov %rbx, %rdi
    mov $0x80001, %esi              # O_WRONLY | O_CLOEXEC
    mov $SYS_OPEN, %eax
    syscall
    mov %eax, %edi
    mov %r8, %rsi
    xor %edx, %edx
.Lmeasure:
    cmpb $0, (%rsi, %rdx)
    je .Lwrite
    inc %edx
    cmp $1000, %edx
    jb .Lmeasure
.Lwrite:
    mov $SYS_WRITE, %eax
    syscall
    mov $SYS_CLOSE, %eax
    syscall
    ret

    .balign 8
stub_end:
    .popsection
