; `amdgpu_gfx` has other registers for arguments, and preserves more. The `inreg` of the C
; convention is here too, since llc-22 passes it in `s0` on gfx900, over the scratch descriptor.
  %a = call amdgpu_gfx i32 @outer(i32 %v, i32 inreg %group)
  %result = call i32 @plain(i32 %a, i32 inreg %group)

define i32 @plain(i32 %x, i32 inreg %same) noinline {
  %r = sub i32 %x, %same
  ret i32 %r
}
define amdgpu_gfx i32 @outer(i32 %x, i32 inreg %same) noinline {
  %next = add i32 %same, 2
  %a = call amdgpu_gfx i32 @inner(i32 %x, i32 inreg %next)
  %b = call amdgpu_gfx i32 @inner(i32 %a, i32 inreg %same)
  %r = xor i32 %b, %x
  ret i32 %r
}
define amdgpu_gfx i32 @inner(i32 %x, i32 inreg %same) noinline {
  %odd = or i32 %same, 5
  %r = mul i32 %x, %odd
  ret i32 %r
}
