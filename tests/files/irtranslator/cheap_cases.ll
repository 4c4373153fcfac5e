; The cases that only choose a value become selects. The one that stores keeps its branch.
define i32 @f(i32 %x, <2 x i32> %v, ptr addrspace(1) %p) {
entry:
  switch i32 %x, label %join [i32 0, label %low i32 1, label %high i32 2, label %sum i32 7, label %store]
low:
  %a = extractelement <2 x i32> %v, i32 0
  br label %join
high:
  %b = extractelement <2 x i32> %v, i32 1
  br label %join
sum:
  %c = add i32 %x, %x
  br label %join
store:
  store i32 %x, ptr addrspace(1) %p
  br label %join
join:
  %r = phi i32 [%x, %entry], [%a, %low], [%b, %high], [%c, %sum], [1, %store]
  ret i32 %r
}

; RUN: gisel compile - --mcpu gfx1100 --print-after irtranslator
