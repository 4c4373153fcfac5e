; A row starts where the line changes. The store has no line, so it stays with what is before it.
define amdgpu_kernel void @k(ptr addrspace(1) %out) !dbg !0 {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %square = mul i32 %id, %id, !dbg !DILocation(line: 4, column: 7, scope: !0)
  %bits = call i32 @llvm.bitreverse.i32(i32 %square), !dbg !DILocation(line: 5, column: 2, scope: !0)
  store i32 %bits, ptr addrspace(1) %out
  ret void, !dbg !DILocation(line: 6, scope: !0)
}

!0 = distinct !DISubprogram(name: "k", file: !1, line: 3)
!1 = !DIFile(filename: "k.c", directory: "/src")

; RUN: gisel compile - --mcpu gfx900 -g --print-after line-table
; # After line-table, in "k"
; 0x0000 k.c:3:0
; 0x0008 k.c:4:7
; 0x000c k.c:5:2
; 0x0020 k.c:6:0
; bb.0:
;     s_load_dwordx2 s[0:1], s[4:5], 0x0
; bb.1:
;     v_mul_u32_u24_e32 v0, v0, v0
; bb.2:
;     v_bfrev_b32_e32 v0, v0
;     v_mov_b32_e32 v1, 0
;     s_waitcnt lgkmcnt(0)
;     global_store_dword v1, v0, s[0:1]
; bb.3:
;     s_endpgm
