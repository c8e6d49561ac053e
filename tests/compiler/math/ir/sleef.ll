; RUN: math-opt sse2 lower < %s | FileCheck %s --check-prefixes=CHECK,SSE2
; RUN: math-opt avx2 lower < %s | FileCheck %s --check-prefixes=CHECK,AVX2
; RUN: math-opt avx512 lower < %s | FileCheck %s --check-prefixes=CHECK,AVX512
; RUN: math-opt avx512 lower < %s | llc -mtriple=x86_64 -mcpu=skylake-avx512 \
; RUN:   | FileCheck %s --check-prefix=ZMM

; CHECK-LABEL: @a_wide_vector_is_split(
; SSE2-COUNT-4: call <4 x float> @Sleef_cinz_tanf4_u35sse2(
; AVX2-COUNT-2: call <8 x float> @Sleef_finz_tanf8_u35avx2(
; AVX512: call <16 x float> @Sleef_finz_tanf16_u35avx512f(
; CHECK-NOT: call
; CHECK: ret
; ZMM-LABEL: a_wide_vector_is_split:
; ZMM: vmovaps (%rdi), %zmm0
; ZMM-NEXT: Sleef_finz_tanf16_u35avx512f
define void @a_wide_vector_is_split(ptr %p) "min-legal-vector-width"="0" {
  %x = load <16 x float>, ptr %p
  %a = call <16 x float> @cliffless.math.tan.v16f32(<16 x float> %x)
  store <16 x float> %a, ptr %p
  ret void
}

; CHECK-LABEL: @a_scalar_is_padded(
; SSE2: call <2 x double> @Sleef_cinz_powd2_u10sse2(
; AVX2: call <2 x double> @Sleef_finz_powd2_u10avx2128(
; CHECK-NOT: br
; CHECK: ret
define double @a_scalar_is_padded(double %x, double %y) {
  %a = call double @cliffless.math.pow.f64(double %x, double %y)
  ret double %a
}

; CHECK-LABEL: @libm_takes_over_where_sleef_overflows_early(
; CHECK: @Sleef_{{.*}}sinhf4
; CHECK: br i1 {{.*}} !prof
; CHECK: call float @sinhf(
define float @libm_takes_over_where_sleef_overflows_early(float %x) {
  %a = call float @cliffless.math.sinh.f32(float %x)
  ret float %a
}

; CHECK-LABEL: @rsqrt_divides_only_for_special_values(
; AVX2-COUNT-2: @llvm.x86.avx.rsqrt.ps.256(
; AVX2: br i1
; AVX512: @llvm.x86.avx512.rsqrt14.ps.512(
; AVX512: br i1
; CHECK: fdiv
; ZMM: vrsqrt14ps %zmm
define <16 x float> @rsqrt_divides_only_for_special_values(<16 x float> %x) {
  %a = call <16 x float> @cliffless.math.rsqrt.v16f32(<16 x float> %x)
  ret <16 x float> %a
}

; CHECK-LABEL: @native_functions_are_the_full_ones(
; CHECK: @Sleef_{{.*}}log2f4
; CHECK: @Sleef_{{.*}}exp2f4
; AVX512: @llvm.x86.avx512.rsqrt14.ps.128(
define float @native_functions_are_the_full_ones(float %x, float %y) {
  %a = call float @cliffless.math.native_powr.f32(float %x, float %y)
  %b = call float @cliffless.math.native_rsqrt.f32(float %a)
  ret float %b
}

; CHECK-NOT: cliffless.math
declare <16 x float> @cliffless.math.tan.v16f32(<16 x float>)
declare double @cliffless.math.pow.f64(double, double)
declare float @cliffless.math.sinh.f32(float)
declare <16 x float> @cliffless.math.rsqrt.v16f32(<16 x float>)
declare float @cliffless.math.native_powr.f32(float, float)
declare float @cliffless.math.native_rsqrt.f32(float)
