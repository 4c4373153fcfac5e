; A narrow result is extended as its attribute says.
define signext i8 @signext(i32 %x) {
  %v = trunc i32 %x to i8
  ret i8 %v
}

define zeroext i8 @zeroext(i32 %x) {
  %v = trunc i32 %x to i8
  ret i8 %v
}

define noundef i8 @noundef(i32 %x) {
  %v = trunc i32 %x to i8
  ret i8 %v
}

; RUN: gisel compile - --mcpu gfx1100 --emit mir -o /dev/null --print-after instruction-select
; # After instruction-select, in "signext"
; bb.0:
;     liveins: $vgpr0
;   %0:vgpr_32 = COPY $vgpr0
;   %1:vgpr_32 = V_BFE_I32_e64 %0, 0, 8, implicit $exec
;   $vgpr0 = COPY %1
;   SI_RETURN implicit $vgpr0
; # After instruction-select, in "zeroext"
; bb.0:
;     liveins: $vgpr0
;   %0:vgpr_32 = COPY $vgpr0
;   %1:vgpr_32 = V_AND_B32_e64 %0, 255, implicit $exec
;   $vgpr0 = COPY %1
;   SI_RETURN implicit $vgpr0
; # After instruction-select, in "noundef"
; bb.0:
;     liveins: $vgpr0
;   %0:vgpr_32 = COPY $vgpr0
;   $vgpr0 = COPY %0
;   SI_RETURN implicit $vgpr0
