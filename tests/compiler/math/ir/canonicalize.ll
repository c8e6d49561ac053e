; RUN: math-opt avx2 canonicalize < %s | FileCheck %s

; CHECK-LABEL: @exact_functions_become_intrinsics(
; CHECK: call float @llvm.sqrt.f32(float %x)
; CHECK: call nnan double @llvm.minnum.f64(double %y, double %y)
; CHECK: call i32 @llvm.abs.i32(i32 %n, i1 false)
define void @exact_functions_become_intrinsics(float %x, double %y, i32 %n) {
  %a = call float @sqrtf(float %x)
  %b = call nnan double @fmin(double %y, double %y)
  %c = call i32 @abs(i32 %n)
  ret void
}

; CHECK-LABEL: @every_spelling_becomes_one_call(
; CHECK: call float @cliffless.math.sin.f32(float %x), !dbg
; CHECK: call nsz float @cliffless.math.sin.f32(float %x)
; CHECK: call double @cliffless.math.fmod.f64(double %y, double %y)
; CHECK: call double @cliffless.math.fmod.f64(double %y, double %y)
; CHECK: call double @cliffless.math.rsqrt.f64(double %y)
define void @every_spelling_becomes_one_call(float %x, double %y) !dbg !3 {
  %a = call float @sinf(float %x), !dbg !4
  %b = call nsz float @llvm.sin.f32(float %x)
  %c = call double @fmod(double %y, double %y)
  %d = frem double %y, %y
  %e = call double @__cliffless_math_rsqrt(double %y)
  ret void
}

; CHECK-LABEL: @afn_allows_native_floats_only(
; CHECK: call afn float @cliffless.math.native_sin.f32(
; CHECK: call afn double @cliffless.math.sin.f64(
; CHECK: call afn float @cliffless.math.pow.f32(
define void @afn_allows_native_floats_only(float %x, double %y) {
  %a = call afn float @sinf(float %x)
  %b = call afn double @llvm.sin.f64(double %y)
  %c = call afn float @llvm.pow.f32(float %x, float %x)
  ret void
}

; CHECK-LABEL: @a_square_is_a_product_for_any_exponent_operand(
; CHECK: %[[Y:.*]] = sitofp i32 %n to float
; CHECK: %[[POWER:.*]] = call float @cliffless.math.pow.f32(float %x, float %[[Y]])
; CHECK: %[[TWO:.*]] = fcmp oeq float %[[Y]], 2.0
; CHECK: %[[SQUARE:.*]] = fmul float %x, %x
; CHECK: select i1 %[[TWO]], float %[[SQUARE]], float %[[POWER]]
define float @a_square_is_a_product_for_any_exponent_operand(float %x, i32 %n) {
  %a = call float @llvm.powi.f32.i32(float %x, i32 %n)
  ret float %a
}

; CHECK-LABEL: @vectors_and_halves_become_floats(
; CHECK-COUNT-2: call float @cliffless.math.exp.f32(
; CHECK-NOT: call
; CHECK: ret
define <2 x half> @vectors_and_halves_become_floats(<2 x half> %x) {
  %a = call <2 x half> @llvm.exp.v2f16(<2 x half> %x)
  ret <2 x half> %a
}

; CHECK-LABEL: @an_address_becomes_a_wrapper(
; CHECK: ret ptr @sinf.wrapper
define ptr @an_address_becomes_a_wrapper() {
  ret ptr @sinf
}

; CHECK-LABEL: @others_are_left_alone(
; CHECK-NEXT: call float @llvm.fmuladd.f32(
; CHECK-NEXT: call float @llvm.floor.f32(
; CHECK-NEXT: call float @tanf(
; CHECK-NEXT: call x86_fp80 @llvm.sin.f80(
; CHECK-NEXT: call i32 @log(
define void @others_are_left_alone(float %x, x86_fp80 %long, ptr %text) {
  %a = call float @llvm.fmuladd.f32(float %x, float %x, float %x)
  %b = call float @llvm.floor.f32(float %x)
  %own = call float @tanf(float %x)
  %c = call x86_fp80 @llvm.sin.f80(x86_fp80 %long)
  %namesake = call i32 @log(ptr %text)
  ret void
}

define float @tanf(float %x) {
  ret float %x
}

; CHECK: define internal float @sinf.wrapper(
; CHECK-NEXT: call float @cliffless.math.sin.f32(
; CHECK: Function Attrs: {{.*}}speculatable willreturn memory(none)
; CHECK-NEXT: declare {{.*}} @cliffless.math.

declare float @sqrtf(float)
declare double @fmin(double, double)
declare i32 @abs(i32)
declare float @sinf(float)
declare double @fmod(double, double)
declare double @__cliffless_math_rsqrt(double)
declare i32 @log(ptr)

!llvm.dbg.cu = !{!1}
!llvm.module.flags = !{!0}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus, file: !2, emissionKind: LineTablesOnly)
!2 = !DIFile(filename: "kernel.cpp", directory: "")
!3 = distinct !DISubprogram(name: "kernel", file: !2, spFlags: DISPFlagDefinition, unit: !1)
!4 = !DILocation(line: 7, scope: !3)
