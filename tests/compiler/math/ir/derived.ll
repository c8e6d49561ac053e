; Functions with pointers or pairs leave no memory behind, and no call but of values.
; RUN: math-opt avx2 canonicalize < %s | opt -S -passes=always-inline,sroa,instcombine \
; RUN:   | FileCheck %s --implicit-check-not=alloca --implicit-check-not=cliffless_derived

; CHECK-LABEL: @sincos_is_two_calls(
; CHECK: %[[SINE:.*]] = call float @cliffless.math.sin.f32(float %x)
; CHECK: %[[COSINE:.*]] = call float @cliffless.math.cos.f32(float %x)
; CHECK: insertvalue {{.*}} float %[[SINE]], 0
; CHECK: insertvalue {{.*}} float %[[COSINE]], 1
define { float, float } @sincos_is_two_calls(float %x) {
  %a = call { float, float } @llvm.sincos.f32(float %x)
  ret { float, float } %a
}

; CHECK-LABEL: @frexp_of_a_denormal(
; CHECK-NEXT: ret { double, i32 } { double -7.500000e-01, i32 -1072 }
define { double, i32 } @frexp_of_a_denormal() {
  %a = call { double, i32 } @llvm.frexp.f64.i32(double 0x8000000000000003)
  ret { double, i32 } %a
}

; CHECK-LABEL: @lgamma_r_stores_its_sign(
; CHECK: store i32 -1, ptr %sign
; CHECK: call {{.*}}float @cliffless.math.lgamma.f32(float -5.000000e-01)
define float @lgamma_r_stores_its_sign(ptr %sign) {
  %a = call float @lgammaf_r(float -0.5, ptr %sign)
  ret float %a
}

declare float @lgammaf_r(float, ptr)
