; ModuleID = 'mfma_gemm.hip'
source_filename = "mfma_gemm.hip"
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

@_ZZ9mfma_gemmE4left = internal unnamed_addr addrspace(3) global [128 x [5 x <8 x half>]] undef, align 16
@_ZZ9mfma_gemmE5right = internal unnamed_addr addrspace(3) global [128 x [5 x <8 x half>]] undef, align 16
@__hip_cuid_ = addrspace(1) global i8 0
@llvm.compiler.used = appending addrspace(1) global [1 x ptr] [ptr addrspacecast (ptr addrspace(1) @__hip_cuid_ to ptr)], section "llvm.metadata"

; Function Attrs: convergent mustprogress nofree norecurse nounwind
define protected amdgpu_kernel void @mfma_gemm(ptr addrspace(1) noalias noundef readonly captures(none) %0, ptr addrspace(1) noalias noundef readonly captures(none) %1, ptr addrspace(1) noalias noundef writeonly captures(none) %2, i32 noundef %3) local_unnamed_addr #0 !dbg !13 {
  %5 = tail call i32 @llvm.amdgcn.workitem.id.x(), !dbg !16
  %6 = lshr i32 %5, 2, !dbg !17
  %7 = and i32 %5, 3, !dbg !18
  %8 = tail call i32 @llvm.amdgcn.workgroup.id.x(), !dbg !19
  %9 = shl i32 %8, 7, !dbg !20
  %10 = add i32 %9, %6, !dbg !21
  %11 = mul i32 %3, %10, !dbg !22
  %12 = add i32 %11, %7, !dbg !23
  %13 = zext i32 %12 to i64, !dbg !24
  %14 = getelementptr inbounds nuw <8 x half>, ptr addrspace(1) %0, i64 %13, !dbg !24
  %15 = tail call i32 @llvm.amdgcn.workgroup.id.y(), !dbg !25
  %16 = shl i32 %15, 7, !dbg !26
  %17 = add i32 %16, %6, !dbg !27
  %18 = mul i32 %3, %17, !dbg !28
  %19 = add i32 %18, %7, !dbg !29
  %20 = zext i32 %19 to i64, !dbg !30
  %21 = getelementptr inbounds nuw <8 x half>, ptr addrspace(1) %1, i64 %20, !dbg !30
  %22 = icmp ult i32 %3, 4, !dbg !31
  br i1 %22, label %65, label %23, !dbg !32

23:                                               ; preds = %4
  %24 = lshr i32 %5, 5, !dbg !33
  %25 = and i32 %24, 1, !dbg !34
  %26 = and i32 %5, 31, !dbg !35
  %27 = load <8 x half>, ptr addrspace(1) %21, align 16, !dbg !36, !tbaa !37
  %28 = shl i32 %3, 6
  %29 = zext i32 %28 to i64, !dbg !38
  %30 = getelementptr inbounds nuw <8 x half>, ptr addrspace(1) %21, i64 %29, !dbg !36
  %31 = load <8 x half>, ptr addrspace(1) %30, align 16, !dbg !36, !tbaa !37
  %32 = shufflevector <8 x half> %27, <8 x half> %31, <16 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9, i32 10, i32 11, i32 12, i32 13, i32 14, i32 15>, !dbg !39
  %33 = load <8 x half>, ptr addrspace(1) %14, align 16, !dbg !38, !tbaa !37
  %34 = getelementptr inbounds nuw <8 x half>, ptr addrspace(1) %14, i64 %29, !dbg !38
  %35 = load <8 x half>, ptr addrspace(1) %34, align 16, !dbg !38, !tbaa !37
  %36 = shufflevector <8 x half> %33, <8 x half> %35, <16 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9, i32 10, i32 11, i32 12, i32 13, i32 14, i32 15>, !dbg !40
  %37 = getelementptr inbounds nuw [5 x <8 x half>], ptr addrspace(3) @_ZZ9mfma_gemmE5right, i32 %26, !dbg !32
  %38 = getelementptr inbounds nuw <8 x half>, ptr addrspace(3) @_ZZ9mfma_gemmE4left, i32 %7
  %39 = getelementptr inbounds nuw <8 x half>, ptr addrspace(3) @_ZZ9mfma_gemmE5right, i32 %7
  %40 = lshr i32 %5, 6
  %41 = and i32 %40, 14
  %42 = getelementptr inbounds nuw [5 x <8 x half>], ptr addrspace(3) @_ZZ9mfma_gemmE4left, i32 %26
  %43 = and i32 %5, 64
  %44 = getelementptr inbounds nuw [5 x <8 x half>], ptr addrspace(3) %37, i32 %43
  %45 = getelementptr inbounds nuw [5 x <8 x half>], ptr addrspace(3) %38, i32 %6
  %46 = getelementptr inbounds nuw [5 x <8 x half>], ptr addrspace(3) %39, i32 %6
  %47 = add nuw nsw i32 %6, 64
  %48 = getelementptr inbounds nuw [5 x <8 x half>], ptr addrspace(3) %38, i32 %47
  %49 = getelementptr inbounds nuw [5 x <8 x half>], ptr addrspace(3) %39, i32 %47
  %50 = shl i32 %3, 6
  %51 = getelementptr inbounds nuw <8 x half>, ptr addrspace(3) %42, i32 %25
  %52 = getelementptr inbounds nuw <8 x half>, ptr addrspace(3) %44, i32 %25
  %53 = mul nuw nsw i32 %41, 2560
  %54 = getelementptr inbounds nuw i8, ptr addrspace(3) %51, i32 %53
  %55 = getelementptr inbounds nuw i8, ptr addrspace(3) %52, i32 2560
  %56 = or i32 %40, 1
  %57 = mul nuw nsw i32 %56, 2560
  %58 = getelementptr inbounds nuw i8, ptr addrspace(3) %51, i32 %57
  %59 = or disjoint i32 %25, 2
  %60 = getelementptr inbounds nuw <8 x half>, ptr addrspace(3) %42, i32 %59
  %61 = getelementptr inbounds nuw <8 x half>, ptr addrspace(3) %44, i32 %59
  %62 = getelementptr inbounds nuw i8, ptr addrspace(3) %60, i32 %53
  %63 = getelementptr inbounds nuw i8, ptr addrspace(3) %61, i32 2560
  %64 = getelementptr inbounds nuw i8, ptr addrspace(3) %60, i32 %57
  br label %88, !dbg !32

65:                                               ; preds = %88, %4
  %66 = phi <16 x float> [ zeroinitializer, %4 ], [ %138, %88 ], !dbg !41
  %67 = phi <16 x float> [ zeroinitializer, %4 ], [ %137, %88 ], !dbg !41
  %68 = phi <16 x float> [ zeroinitializer, %4 ], [ %135, %88 ], !dbg !41
  %69 = phi <16 x float> [ zeroinitializer, %4 ], [ %133, %88 ], !dbg !41
  %70 = shl i32 %15, 11
  %71 = shl i32 %8, 1
  %72 = add i32 %70, %71
  %73 = shl i32 %72, 9
  %74 = or disjoint i32 %73, %5
  %75 = zext i32 %74 to i64, !dbg !42
  %76 = getelementptr inbounds nuw <16 x float>, ptr addrspace(1) %2, i64 %75, !dbg !42
  store <16 x float> %69, ptr addrspace(1) %76, align 64, !dbg !43, !tbaa !37
  %77 = add i32 %74, 256, !dbg !44
  %78 = zext i32 %77 to i64, !dbg !42
  %79 = getelementptr inbounds nuw <16 x float>, ptr addrspace(1) %2, i64 %78, !dbg !42
  store <16 x float> %68, ptr addrspace(1) %79, align 64, !dbg !43, !tbaa !37
  %80 = shl i32 %72, 9
  %81 = or disjoint i32 %80, 512
  %82 = add i32 %81, %5
  %83 = zext i32 %82 to i64, !dbg !42
  %84 = getelementptr inbounds nuw <16 x float>, ptr addrspace(1) %2, i64 %83, !dbg !42
  store <16 x float> %67, ptr addrspace(1) %84, align 64, !dbg !43, !tbaa !37
  %85 = add i32 %82, 256, !dbg !44
  %86 = zext i32 %85 to i64, !dbg !42
  %87 = getelementptr inbounds nuw <16 x float>, ptr addrspace(1) %2, i64 %86, !dbg !42
  store <16 x float> %66, ptr addrspace(1) %87, align 64, !dbg !43, !tbaa !37
  ret void, !dbg !45

88:                                               ; preds = %23, %88
  %89 = phi <16 x float> [ zeroinitializer, %23 ], [ %138, %88 ], !dbg !41
  %90 = phi <16 x float> [ zeroinitializer, %23 ], [ %137, %88 ], !dbg !41
  %91 = phi <16 x float> [ zeroinitializer, %23 ], [ %135, %88 ], !dbg !41
  %92 = phi <16 x float> [ zeroinitializer, %23 ], [ %133, %88 ], !dbg !41
  %93 = phi i32 [ 4, %23 ], [ %141, %88 ]
  %94 = phi <16 x half> [ %36, %23 ], [ %139, %88 ]
  %95 = phi <16 x half> [ %32, %23 ], [ %140, %88 ]
  fence syncscope("workgroup") release, !dbg !46
  tail call void @llvm.amdgcn.s.barrier(), !dbg !49
  fence syncscope("workgroup") acquire, !dbg !50
  %96 = icmp ult i32 %93, %3, !dbg !51
  %97 = select i1 %96, i32 %93, i32 0, !dbg !52
  %98 = bitcast <16 x half> %94 to <2 x i128>, !dbg !53
  %99 = extractelement <2 x i128> %98, i64 0, !dbg !53
  store i128 %99, ptr addrspace(3) %45, align 16, !dbg !54, !tbaa !37
  %100 = bitcast <16 x half> %95 to <2 x i128>, !dbg !55
  %101 = extractelement <2 x i128> %100, i64 0, !dbg !55
  store i128 %101, ptr addrspace(3) %46, align 16, !dbg !56, !tbaa !37
  %102 = zext i32 %97 to i64, !dbg !57
  %103 = getelementptr inbounds nuw <8 x half>, ptr addrspace(1) %14, i64 %102, !dbg !57
  %104 = load <8 x half>, ptr addrspace(1) %103, align 16, !dbg !57, !tbaa !37
  %105 = shufflevector <8 x half> %104, <8 x half> poison, <16 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison>
  %106 = shufflevector <16 x half> %105, <16 x half> %94, <16 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 24, i32 25, i32 26, i32 27, i32 28, i32 29, i32 30, i32 31>, !dbg !58
  %107 = getelementptr inbounds nuw <8 x half>, ptr addrspace(1) %21, i64 %102, !dbg !59
  %108 = load <8 x half>, ptr addrspace(1) %107, align 16, !dbg !59, !tbaa !37
  %109 = shufflevector <8 x half> %108, <8 x half> poison, <16 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison>
  %110 = shufflevector <16 x half> %109, <16 x half> %95, <16 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 24, i32 25, i32 26, i32 27, i32 28, i32 29, i32 30, i32 31>, !dbg !60
  %111 = bitcast <16 x half> %106 to <2 x i128>, !dbg !53
  %112 = extractelement <2 x i128> %111, i64 1, !dbg !53
  store i128 %112, ptr addrspace(3) %48, align 16, !dbg !54, !tbaa !37
  %113 = bitcast <16 x half> %110 to <2 x i128>, !dbg !55
  %114 = extractelement <2 x i128> %113, i64 1, !dbg !55
  store i128 %114, ptr addrspace(3) %49, align 16, !dbg !56, !tbaa !37
  %115 = add i32 %50, %97, !dbg !61
  %116 = zext i32 %115 to i64, !dbg !57
  %117 = getelementptr inbounds nuw <8 x half>, ptr addrspace(1) %14, i64 %116, !dbg !57
  %118 = load <8 x half>, ptr addrspace(1) %117, align 16, !dbg !57, !tbaa !37
  %119 = shufflevector <8 x half> %118, <8 x half> poison, <16 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison>
  %120 = getelementptr inbounds nuw <8 x half>, ptr addrspace(1) %21, i64 %116, !dbg !59
  %121 = load <8 x half>, ptr addrspace(1) %120, align 16, !dbg !59, !tbaa !37
  %122 = shufflevector <8 x half> %121, <8 x half> poison, <16 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison>
  fence syncscope("workgroup") release, !dbg !62
  tail call void @llvm.amdgcn.s.barrier(), !dbg !64
  fence syncscope("workgroup") acquire, !dbg !65
  %123 = load <8 x half>, ptr addrspace(3) %54, align 16, !tbaa !37
  %124 = load <8 x half>, ptr addrspace(3) %52, align 16, !dbg !66, !tbaa !37
  %125 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x16.f16(<8 x half> %123, <8 x half> %124, <16 x float> %92, i32 0, i32 0, i32 0), !dbg !67
  %126 = load <8 x half>, ptr addrspace(3) %55, align 16, !dbg !66, !tbaa !37
  %127 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x16.f16(<8 x half> %123, <8 x half> %126, <16 x float> %91, i32 0, i32 0, i32 0), !dbg !67
  %128 = load <8 x half>, ptr addrspace(3) %58, align 16, !tbaa !37
  %129 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x16.f16(<8 x half> %128, <8 x half> %124, <16 x float> %90, i32 0, i32 0, i32 0), !dbg !67
  %130 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x16.f16(<8 x half> %128, <8 x half> %126, <16 x float> %89, i32 0, i32 0, i32 0), !dbg !67
  %131 = load <8 x half>, ptr addrspace(3) %62, align 16, !tbaa !37
  %132 = load <8 x half>, ptr addrspace(3) %61, align 16, !dbg !66, !tbaa !37
  %133 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x16.f16(<8 x half> %131, <8 x half> %132, <16 x float> %125, i32 0, i32 0, i32 0), !dbg !67
  %134 = load <8 x half>, ptr addrspace(3) %63, align 16, !dbg !66, !tbaa !37
  %135 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x16.f16(<8 x half> %131, <8 x half> %134, <16 x float> %127, i32 0, i32 0, i32 0), !dbg !67
  %136 = load <8 x half>, ptr addrspace(3) %64, align 16, !tbaa !37
  %137 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x16.f16(<8 x half> %136, <8 x half> %132, <16 x float> %129, i32 0, i32 0, i32 0), !dbg !67
  %138 = tail call contract noundef <16 x float> @llvm.amdgcn.mfma.f32.32x32x16.f16(<8 x half> %136, <8 x half> %134, <16 x float> %130, i32 0, i32 0, i32 0), !dbg !67
  %139 = shufflevector <16 x half> %106, <16 x half> %119, <16 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 16, i32 17, i32 18, i32 19, i32 20, i32 21, i32 22, i32 23>, !dbg !58
  %140 = shufflevector <16 x half> %110, <16 x half> %122, <16 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 16, i32 17, i32 18, i32 19, i32 20, i32 21, i32 22, i32 23>, !dbg !60
  %141 = add i32 %93, 4, !dbg !70
  %142 = icmp ugt i32 %141, %3, !dbg !31
  br i1 %142, label %65, label %88, !dbg !32, !llvm.loop !71
}

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x() #1

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workgroup.id.x() #1

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workgroup.id.y() #1

; Function Attrs: convergent mustprogress nocallback nofree nounwind willreturn
declare void @llvm.amdgcn.s.barrier() #2

; Function Attrs: convergent mustprogress nocallback nocreateundeforpoison nofree nosync nounwind willreturn memory(none)
declare <16 x float> @llvm.amdgcn.mfma.f32.32x32x16.f16(<8 x half>, <8 x half>, <16 x float>, i32 immarg, i32 immarg, i32 immarg) #3

attributes #0 = { convergent mustprogress nofree norecurse nounwind "amdgpu-agpr-alloc"="0" "amdgpu-flat-work-group-size"="256,256" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-flat-scratch-init" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-implicitarg-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "amdgpu-waves-per-eu"="2" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="gfx950" "target-features"="+16-bit-insts,+ashr-pk-insts,+atomic-buffer-global-pk-add-f16-insts,+atomic-buffer-pk-add-bf16-inst,+atomic-ds-pk-add-16-insts,+atomic-fadd-rtn-insts,+atomic-flat-pk-add-16-insts,+atomic-fmin-fmax-global-f64,+atomic-global-pk-add-bf16-inst,+bf8-cvt-scale-insts,+bitop3-insts,+ci-insts,+cube-insts,+cvt-pknorm-vop2-insts,+dl-insts,+dot1-insts,+dot10-insts,+dot12-insts,+dot13-insts,+dot2-insts,+dot3-insts,+dot4-insts,+dot5-insts,+dot6-insts,+dot7-insts,+dpp,+f16bf16-to-fp6bf6-cvt-scale-insts,+f32-to-f16bf16-cvt-sr-insts,+fp4-cvt-scale-insts,+fp6bf6-cvt-scale-insts,+fp8-conversion-insts,+fp8-cvt-scale-insts,+fp8-insts,+gfx8-insts,+gfx9-insts,+gfx90a-insts,+gfx940-insts,+gfx950-insts,+lerp-inst,+mai-insts,+permlane16-swap,+permlane32-swap,+prng-inst,+qsad-insts,+s-memrealtime,+s-memtime-inst,+sad-insts,+wavefrontsize64" "uniform-work-group-size"="true" }
attributes #1 = { mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #2 = { convergent mustprogress nocallback nofree nounwind willreturn }
attributes #3 = { convergent mustprogress nocallback nocreateundeforpoison nofree nosync nounwind willreturn memory(none) }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3, !4, !5, !6, !7}
!llvm.ident = !{!8}
!llvm.errno.tbaa = !{!9}

!0 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus_14, file: !1, producer: "Debian clang version 22.1.8 (1~deb12u1)", isOptimized: true, runtimeVersion: 0, emissionKind: LineTablesOnly, splitDebugInlining: false, nameTableKind: None)
!1 = !DIFile(filename: "mfma_gemm.hip", directory: ".", checksumkind: CSK_MD5, checksum: "a32278e9d47efdaa9b6f247ab216d727")
!2 = !{i32 1, !"amdhsa_code_object_version", i32 600}
!3 = !{i32 1, !"amdgpu_printf_kind", !"hostcall"}
!4 = !{i32 7, !"Dwarf Version", i32 5}
!5 = !{i32 2, !"Debug Info Version", i32 3}
!6 = !{i32 1, !"wchar_size", i32 4}
!7 = !{i32 8, !"PIC Level", i32 2}
!8 = !{!"Debian clang version 22.1.8 (1~deb12u1)"}
!9 = !{!10, !10, i64 0}
!10 = !{!"int", !11, i64 0}
!11 = !{!"omnipotent char", !12, i64 0}
!12 = !{!"Simple C++ TBAA"}
!13 = distinct !DISubprogram(name: "mfma_gemm", scope: !1, file: !1, line: 28, type: !14, scopeLine: 28, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0)
!14 = !DISubroutineType(types: !15)
!15 = !{}
!16 = !DILocation(line: 30, column: 21, scope: !13)
!17 = !DILocation(line: 31, column: 25, scope: !13)
!18 = !DILocation(line: 31, column: 50, scope: !13)
!19 = !DILocation(line: 33, column: 9, scope: !13)
!20 = !DILocation(line: 33, column: 43, scope: !13)
!21 = !DILocation(line: 33, column: 50, scope: !13)
!22 = !DILocation(line: 33, column: 57, scope: !13)
!23 = !DILocation(line: 33, column: 65, scope: !13)
!24 = !DILocation(line: 33, column: 5, scope: !13)
!25 = !DILocation(line: 34, column: 9, scope: !13)
!26 = !DILocation(line: 34, column: 43, scope: !13)
!27 = !DILocation(line: 34, column: 50, scope: !13)
!28 = !DILocation(line: 34, column: 57, scope: !13)
!29 = !DILocation(line: 34, column: 65, scope: !13)
!30 = !DILocation(line: 34, column: 5, scope: !13)
!31 = !DILocation(line: 43, column: 39, scope: !13)
!32 = !DILocation(line: 43, column: 3, scope: !13)
!33 = !DILocation(line: 32, column: 46, scope: !13)
!34 = !DILocation(line: 32, column: 51, scope: !13)
!35 = !DILocation(line: 32, column: 26, scope: !13)
!36 = !DILocation(line: 40, column: 21, scope: !13)
!37 = !{!11, !11, i64 0}
!38 = !DILocation(line: 39, column: 20, scope: !13)
!39 = !DILocation(line: 40, column: 19, scope: !13)
!40 = !DILocation(line: 39, column: 18, scope: !13)
!41 = !DILocation(line: 0, scope: !13)
!42 = !DILocation(line: 63, column: 37, scope: !13)
!43 = !DILocation(line: 63, column: 89, scope: !13)
!44 = !DILocation(line: 63, column: 79, scope: !13)
!45 = !DILocation(line: 64, column: 1, scope: !13)
!46 = !DILocation(line: 22, column: 3, scope: !47, inlinedAt: !48)
!47 = distinct !DISubprogram(name: "synchronise", scope: !1, file: !1, line: 21, type: !14, scopeLine: 21, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagLocalToUnit | DISPFlagDefinition | DISPFlagOptimized, unit: !0)
!48 = distinct !DILocation(line: 44, column: 5, scope: !13)
!49 = !DILocation(line: 23, column: 3, scope: !47, inlinedAt: !48)
!50 = !DILocation(line: 24, column: 3, scope: !47, inlinedAt: !48)
!51 = !DILocation(line: 45, column: 28, scope: !13)
!52 = !DILocation(line: 45, column: 22, scope: !13)
!53 = !DILocation(line: 47, column: 47, scope: !13)
!54 = !DILocation(line: 47, column: 45, scope: !13)
!55 = !DILocation(line: 48, column: 48, scope: !13)
!56 = !DILocation(line: 48, column: 46, scope: !13)
!57 = !DILocation(line: 49, column: 22, scope: !13)
!58 = !DILocation(line: 49, column: 20, scope: !13)
!59 = !DILocation(line: 50, column: 23, scope: !13)
!60 = !DILocation(line: 50, column: 21, scope: !13)
!61 = !DILocation(line: 49, column: 51, scope: !13)
!62 = !DILocation(line: 22, column: 3, scope: !47, inlinedAt: !63)
!63 = distinct !DILocation(line: 52, column: 5, scope: !13)
!64 = !DILocation(line: 23, column: 3, scope: !47, inlinedAt: !63)
!65 = !DILocation(line: 24, column: 3, scope: !47, inlinedAt: !63)
!66 = !DILocation(line: 58, column: 33, scope: !13)
!67 = !DILocation(line: 14, column: 10, scope: !68, inlinedAt: !69)
!68 = distinct !DISubprogram(name: "multiply", scope: !1, file: !1, line: 12, type: !14, scopeLine: 12, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagLocalToUnit | DISPFlagDefinition | DISPFlagOptimized, unit: !0)
!69 = distinct !DILocation(line: 57, column: 24, scope: !13)
!70 = !DILocation(line: 43, column: 55, scope: !13)
!71 = distinct !{!71, !32, !72, !73, !74}
!72 = !DILocation(line: 59, column: 3, scope: !13)
!73 = !{!"llvm.loop.mustprogress"}
!74 = !{!"llvm.loop.unroll.disable"}
