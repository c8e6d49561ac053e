; RUN: math-opt avx2 inline < %s | opt -S -passes=instcombine \
; RUN:   | FileCheck %s --implicit-check-not=cliffless_inline --implicit-check-not='br ' \
; RUN:       --implicit-check-not=noundef
; RUN: math-opt sse2 inline < %s | FileCheck %s --check-prefix=KEPT
; RUN: math-opt nvidia inline < %s | FileCheck %s --check-prefix=KEPT

; KEPT: call float @cliffless.math.atan.f32(
; KEPT: call float @cliffless.math.native_sin.f32(

; CHECK-LABEL: @atan_of_a_root_divides_once_and_has_no_sign(
; CHECK-NOT: {{fcmp olt|copysign|@cliffless}}
; CHECK: fdiv
; CHECK-NOT: {{fcmp olt|copysign|@cliffless|fdiv}}
; CHECK: ret
define float @atan_of_a_root_divides_once_and_has_no_sign(float %x) {
  %root = call float @llvm.sqrt.f32(float %x)
  %scaled = fmul float %root, 4.0
  %a = call float @cliffless.math.atan.f32(float %scaled)
  ret float %a
}

; CHECK-LABEL: @atan_of_a_negative_multiple_keeps_its_sign(
; CHECK: fcmp olt
define float @atan_of_a_negative_multiple_keeps_its_sign(float %x) {
  %root = call float @llvm.sqrt.f32(float %x)
  %scaled = fmul float %root, -4.0
  %a = call float @cliffless.math.atan.f32(float %scaled)
  ret float %a
}

; CHECK-LABEL: @sin_leaves_huge_angles_for_later(
; CHECK: call float @llvm.fma.f32(
; CHECK: call float @cliffless.math.finish_sin.f32(float %x,
define float @sin_leaves_huge_angles_for_later(float %x) {
  %a = call float @cliffless.math.native_sin.f32(float %x)
  ret float %a
}

; CHECK-LABEL: @a_function_without_inline_code_stays(
; CHECK-NEXT: call double @cliffless.math.atan.f64(
define double @a_function_without_inline_code_stays(double %x) {
  %a = call double @cliffless.math.atan.f64(double %x)
  ret double %a
}

declare float @cliffless.math.atan.f32(float)
declare double @cliffless.math.atan.f64(double)
declare float @cliffless.math.native_sin.f32(float)
