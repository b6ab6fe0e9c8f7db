	.amdgcn_target "amdgcn-amd-amdhsa--gfx950"
	.amdhsa_code_object_version 6
	.text
	.protected	mfma_gemm               ; -- Begin function mfma_gemm
	.globl	mfma_gemm
	.p2align	8
	.type	mfma_gemm,@function
mfma_gemm:                              ; @mfma_gemm
.Lfunc_begin0:
	.file	0 "." "mfma_gemm.hip" md5 0xa32278e9d47efdaa9b6f247ab216d727
	.cfi_sections .debug_frame
	.cfi_startproc
; %bb.0:
	.loc	0 30 21 prologue_end            ; mfma_gemm.hip:30:21
	s_load_dword s10, s[0:1], 0x18
	v_mov_b32_e32 v17, 0
	s_mov_b32 s11, 4
	.loc	0 43 39                         ; mfma_gemm.hip:43:39
	s_waitcnt lgkmcnt(0)
	s_cmp_lt_u32 s10, 4
	.loc	0 43 3 is_stmt 0                ; mfma_gemm.hip:43:3
	s_cbranch_scc1 .LBB0_3
; %bb.1:
	.loc	0 0 3                           ; mfma_gemm.hip:0:3
	s_load_dwordx4 s[4:7], s[0:1], 0x0
	.loc	0 31 25 is_stmt 1               ; mfma_gemm.hip:31:25
	v_lshrrev_b32_e32 v1, 2, v0
	.loc	0 31 50 is_stmt 0               ; mfma_gemm.hip:31:50
	v_and_b32_e32 v2, 3, v0
	.loc	0 33 50 is_stmt 1               ; mfma_gemm.hip:33:50
	v_lshl_or_b32 v3, s2, 7, v1
	.loc	0 33 65 is_stmt 0               ; mfma_gemm.hip:33:65
	v_mad_u64_u32 v[4:5], s[8:9], s10, v3, v[2:3]
	.loc	0 33 5                          ; mfma_gemm.hip:33:5
	v_mov_b32_e32 v5, v17
	.loc	0 34 50 is_stmt 1               ; mfma_gemm.hip:34:50
	v_lshl_or_b32 v3, s3, 7, v1
	.loc	0 33 5                          ; mfma_gemm.hip:33:5
	s_waitcnt lgkmcnt(0)
	v_lshl_add_u64 v[82:83], v[4:5], 4, s[4:5]
	.loc	0 34 65                         ; mfma_gemm.hip:34:65
	v_mad_u64_u32 v[4:5], s[4:5], s10, v3, v[2:3]
	.loc	0 34 5 is_stmt 0                ; mfma_gemm.hip:34:5
	v_mov_b32_e32 v5, v17
	v_lshl_add_u64 v[84:85], v[4:5], 4, s[6:7]
	.loc	0 39 20 is_stmt 1               ; mfma_gemm.hip:39:20
	s_mov_b32 s7, 0
	s_lshl_b32 s4, s10, 6
	s_mov_b32 s5, s7
	.loc	0 40 21                         ; mfma_gemm.hip:40:21
	s_lshl_b64 s[8:9], s[4:5], 4
	.loc	0 39 20                         ; mfma_gemm.hip:39:20
	v_lshl_add_u64 v[6:7], v[82:83], 0, s[8:9]
	.loc	0 40 21                         ; mfma_gemm.hip:40:21
	v_lshl_add_u64 v[4:5], v[84:85], 0, s[8:9]
	.loc	0 39 20                         ; mfma_gemm.hip:39:20
	global_load_dwordx4 v[70:73], v[6:7], off
	.loc	0 40 21                         ; mfma_gemm.hip:40:21
	global_load_dwordx4 v[66:69], v[4:5], off
	global_load_dwordx4 v[74:77], v[84:85], off
	.loc	0 39 20                         ; mfma_gemm.hip:39:20
	global_load_dwordx4 v[78:81], v[82:83], off
	v_mul_u32_u24_e32 v1, 0x50, v1
	v_lshl_add_u32 v1, v2, 4, v1
	v_lshrrev_b32_e32 v2, 1, v0
	.loc	0 32 26                         ; mfma_gemm.hip:32:26
	v_and_b32_e32 v3, 31, v0
	v_and_b32_e32 v4, 64, v0
	s_movk_i32 s5, 0x50
	v_and_b32_e32 v2, 16, v2
	v_lshrrev_b32_e32 v8, 6, v0
	v_mul_u32_u24_e32 v4, 0x50, v4
	v_mad_u32_u24 v2, v3, s5, v2
	s_movk_i32 s5, 0x2800
	v_and_b32_e32 v9, 2, v8
	v_add3_u32 v86, v2, v4, s5
	v_or_b32_e32 v4, 1, v8
	v_mul_u32_u24_e32 v3, 0xa00, v9
	v_mul_u32_u24_e32 v4, 0xa00, v4
.Ltmp0:
	.loc	0 22 3                          ; mfma_gemm.hip:22:3 @[ mfma_gemm.hip:44:5 ]
	v_mov_b32_e32 v50, 0
	v_mov_b32_e32 v51, 0
	v_mov_b32_e32 v52, 0
	v_mov_b32_e32 v53, 0
	v_mov_b32_e32 v54, 0
	v_mov_b32_e32 v55, 0
	v_mov_b32_e32 v56, 0
	v_mov_b32_e32 v57, 0
	v_mov_b32_e32 v58, 0
	v_mov_b32_e32 v59, 0
	v_mov_b32_e32 v60, 0
	v_mov_b32_e32 v61, 0
	v_mov_b32_e32 v62, 0
	v_mov_b32_e32 v63, 0
	v_mov_b32_e32 v64, 0
	v_mov_b32_e32 v65, 0
	v_mov_b32_e32 v34, 0
	v_mov_b32_e32 v35, 0
	v_mov_b32_e32 v36, 0
	v_mov_b32_e32 v37, 0
	v_mov_b32_e32 v38, 0
	v_mov_b32_e32 v39, 0
	v_mov_b32_e32 v40, 0
	v_mov_b32_e32 v41, 0
	v_mov_b32_e32 v42, 0
	v_mov_b32_e32 v43, 0
	v_mov_b32_e32 v44, 0
	v_mov_b32_e32 v45, 0
	v_mov_b32_e32 v46, 0
	v_mov_b32_e32 v47, 0
	v_mov_b32_e32 v48, 0
	v_mov_b32_e32 v49, 0
	v_mov_b32_e32 v18, 0
	v_mov_b32_e32 v19, 0
	v_mov_b32_e32 v20, 0
	v_mov_b32_e32 v21, 0
	v_mov_b32_e32 v22, 0
	v_mov_b32_e32 v23, 0
	v_mov_b32_e32 v24, 0
	v_mov_b32_e32 v25, 0
	v_mov_b32_e32 v26, 0
	v_mov_b32_e32 v27, 0
	v_mov_b32_e32 v28, 0
	v_mov_b32_e32 v29, 0
	v_mov_b32_e32 v30, 0
	v_mov_b32_e32 v31, 0
	v_mov_b32_e32 v32, 0
	v_mov_b32_e32 v33, 0
	v_add_u32_e32 v87, v2, v3
	v_add_u32_e32 v88, v2, v4
	v_mov_b32_e32 v2, 0
	v_mov_b32_e32 v3, 0
	v_mov_b32_e32 v4, 0
	v_mov_b32_e32 v5, 0
	v_mov_b32_e32 v6, 0
	v_mov_b32_e32 v7, 0
	v_mov_b32_e32 v8, 0
	v_mov_b32_e32 v9, 0
	v_mov_b32_e32 v10, 0
	v_mov_b32_e32 v11, 0
	v_mov_b32_e32 v12, 0
	v_mov_b32_e32 v13, 0
	v_mov_b32_e32 v14, 0
	v_mov_b32_e32 v15, 0
	v_mov_b32_e32 v16, 0
	v_mov_b32_e32 v17, 0
.Ltmp1:
.LBB0_2:                                ; =>This Inner Loop Header: Depth=1
	.loc	0 45 28                         ; mfma_gemm.hip:45:28
	s_cmp_lt_u32 s11, s10
	.loc	0 45 22 is_stmt 0               ; mfma_gemm.hip:45:22
	s_cselect_b32 s6, s11, 0
	.loc	0 49 22 is_stmt 1               ; mfma_gemm.hip:49:22
	s_lshl_b64 s[8:9], s[6:7], 4
	.loc	0 49 51 is_stmt 0               ; mfma_gemm.hip:49:51
	s_add_i32 s6, s4, s6
.Ltmp2:
	.loc	0 23 3 is_stmt 1                ; mfma_gemm.hip:23:3 @[ mfma_gemm.hip:44:5 ]
	s_barrier
	.loc	0 24 3                          ; mfma_gemm.hip:24:3 @[ mfma_gemm.hip:44:5 ]
	s_waitcnt vmcnt(0)
.Ltmp3:
	.loc	0 47 45                         ; mfma_gemm.hip:47:45
	ds_write_b128 v1, v[78:81]
	.loc	0 48 46                         ; mfma_gemm.hip:48:46
	ds_write_b128 v1, v[74:77] offset:10240
	.loc	0 47 45                         ; mfma_gemm.hip:47:45
	ds_write_b128 v1, v[70:73] offset:5120
	.loc	0 48 46                         ; mfma_gemm.hip:48:46
	ds_write_b128 v1, v[66:69] offset:15360
	.loc	0 49 22                         ; mfma_gemm.hip:49:22
	v_lshl_add_u64 v[66:67], v[82:83], 0, s[8:9]
	.loc	0 50 23                         ; mfma_gemm.hip:50:23
	v_lshl_add_u64 v[68:69], v[84:85], 0, s[8:9]
	.loc	0 49 22                         ; mfma_gemm.hip:49:22
	s_lshl_b64 s[8:9], s[6:7], 4
	v_lshl_add_u64 v[90:91], v[82:83], 0, s[8:9]
	global_load_dwordx4 v[78:81], v[66:67], off
	.loc	0 50 23                         ; mfma_gemm.hip:50:23
	global_load_dwordx4 v[74:77], v[68:69], off
	v_lshl_add_u64 v[92:93], v[84:85], 0, s[8:9]
	.loc	0 49 22                         ; mfma_gemm.hip:49:22
	global_load_dwordx4 v[70:73], v[90:91], off
	.loc	0 50 23                         ; mfma_gemm.hip:50:23
	global_load_dwordx4 v[66:69], v[92:93], off
	.loc	0 43 55                         ; mfma_gemm.hip:43:55
	s_add_i32 s11, s11, 4
	.loc	0 43 39 is_stmt 0               ; mfma_gemm.hip:43:39
	s_cmp_gt_u32 s11, s10
.Ltmp4:
	.loc	0 22 3 is_stmt 1                ; mfma_gemm.hip:22:3 @[ mfma_gemm.hip:52:5 ]
	s_waitcnt lgkmcnt(0)
	.loc	0 23 3                          ; mfma_gemm.hip:23:3 @[ mfma_gemm.hip:52:5 ]
	s_barrier
.Ltmp5:
	.loc	0 58 33                         ; mfma_gemm.hip:58:33
	ds_read_b128 v[106:109], v86 offset:2560
	ds_read_b128 v[110:113], v86 offset:2592
	ds_read_b128 v[90:93], v87
	ds_read_b128 v[94:97], v86
	ds_read_b128 v[98:101], v87 offset:32
	ds_read_b128 v[102:105], v86 offset:32
.Ltmp6:
	.loc	0 14 10                         ; mfma_gemm.hip:14:10 @[ mfma_gemm.hip:57:24 ]
	s_waitcnt lgkmcnt(2)
	v_mfma_f32_32x32x16_f16 v[50:65], v[90:93], v[94:97], v[50:65]
	v_mfma_f32_32x32x16_f16 v[34:49], v[90:93], v[106:109], v[34:49]
	ds_read_b128 v[90:93], v88
	ds_read_b128 v[114:117], v88 offset:32
	s_waitcnt lgkmcnt(1)
	v_mfma_f32_32x32x16_f16 v[18:33], v[90:93], v[94:97], v[18:33]
	v_mfma_f32_32x32x16_f16 v[2:17], v[90:93], v[106:109], v[2:17]
	v_mfma_f32_32x32x16_f16 v[50:65], v[98:101], v[102:105], v[50:65]
	v_mfma_f32_32x32x16_f16 v[34:49], v[98:101], v[110:113], v[34:49]
	s_waitcnt lgkmcnt(0)
	v_mfma_f32_32x32x16_f16 v[18:33], v[114:117], v[102:105], v[18:33]
	v_mfma_f32_32x32x16_f16 v[2:17], v[114:117], v[110:113], v[2:17]
.Ltmp7:
	.loc	0 43 3                          ; mfma_gemm.hip:43:3
	s_cbranch_scc0 .LBB0_2
	s_branch .LBB0_4
.LBB0_3:
	.loc	0 0 3 is_stmt 0                 ; mfma_gemm.hip:0:3
	v_mov_b32_e32 v16, 0
	v_mov_b32_e32 v15, 0
	v_mov_b32_e32 v14, 0
	v_mov_b32_e32 v13, 0
	v_mov_b32_e32 v12, 0
	v_mov_b32_e32 v11, 0
	v_mov_b32_e32 v10, 0
	v_mov_b32_e32 v9, 0
	v_mov_b32_e32 v8, 0
	v_mov_b32_e32 v7, 0
	v_mov_b32_e32 v6, 0
	v_mov_b32_e32 v5, 0
	v_mov_b32_e32 v4, 0
	v_mov_b32_e32 v3, 0
	v_mov_b32_e32 v2, 0
	v_mov_b32_e32 v33, 0
	v_mov_b32_e32 v32, 0
	v_mov_b32_e32 v31, 0
	v_mov_b32_e32 v30, 0
	v_mov_b32_e32 v29, 0
	v_mov_b32_e32 v28, 0
	v_mov_b32_e32 v27, 0
	v_mov_b32_e32 v26, 0
	v_mov_b32_e32 v25, 0
	v_mov_b32_e32 v24, 0
	v_mov_b32_e32 v23, 0
	v_mov_b32_e32 v22, 0
	v_mov_b32_e32 v21, 0
	v_mov_b32_e32 v20, 0
	v_mov_b32_e32 v19, 0
	v_mov_b32_e32 v18, 0
	v_mov_b32_e32 v49, 0
	v_mov_b32_e32 v48, 0
	v_mov_b32_e32 v47, 0
	v_mov_b32_e32 v46, 0
	v_mov_b32_e32 v45, 0
	v_mov_b32_e32 v44, 0
	v_mov_b32_e32 v43, 0
	v_mov_b32_e32 v42, 0
	v_mov_b32_e32 v41, 0
	v_mov_b32_e32 v40, 0
	v_mov_b32_e32 v39, 0
	v_mov_b32_e32 v38, 0
	v_mov_b32_e32 v37, 0
	v_mov_b32_e32 v36, 0
	v_mov_b32_e32 v35, 0
	v_mov_b32_e32 v34, 0
	v_mov_b32_e32 v65, 0
	v_mov_b32_e32 v64, 0
	v_mov_b32_e32 v63, 0
	v_mov_b32_e32 v62, 0
	v_mov_b32_e32 v61, 0
	v_mov_b32_e32 v60, 0
	v_mov_b32_e32 v59, 0
	v_mov_b32_e32 v58, 0
	v_mov_b32_e32 v57, 0
	v_mov_b32_e32 v56, 0
	v_mov_b32_e32 v55, 0
	v_mov_b32_e32 v54, 0
	v_mov_b32_e32 v53, 0
	v_mov_b32_e32 v52, 0
	v_mov_b32_e32 v51, 0
	v_mov_b32_e32 v50, 0
.LBB0_4:                                ; %Flow344
	s_load_dwordx2 s[0:1], s[0:1], 0x10
	s_lshl_b32 s3, s3, 11
	s_lshl1_add_u32 s2, s2, s3
	v_lshl_or_b32 v0, s2, 9, v0
	.loc	0 63 37 is_stmt 1               ; mfma_gemm.hip:63:37
	v_mov_b32_e32 v1, 0
	s_waitcnt vmcnt(0)
	v_lshlrev_b64 v[66:67], 6, v[0:1]
	s_waitcnt lgkmcnt(0)
	v_lshl_add_u64 v[66:67], s[0:1], 0, v[66:67]
	.loc	0 63 89 is_stmt 0               ; mfma_gemm.hip:63:89
	global_store_dwordx4 v[66:67], v[62:65], off offset:48
	global_store_dwordx4 v[66:67], v[58:61], off offset:32
	global_store_dwordx4 v[66:67], v[54:57], off offset:16
	global_store_dwordx4 v[66:67], v[50:53], off
	.loc	0 63 79                         ; mfma_gemm.hip:63:79
	s_nop 1
	v_or_b32_e32 v50, 0x100, v0
	.loc	0 63 37                         ; mfma_gemm.hip:63:37
	v_mov_b32_e32 v51, v1
	v_lshlrev_b64 v[50:51], 6, v[50:51]
	v_lshl_add_u64 v[50:51], s[0:1], 0, v[50:51]
	.loc	0 63 89                         ; mfma_gemm.hip:63:89
	global_store_dwordx4 v[50:51], v[46:49], off offset:48
	global_store_dwordx4 v[50:51], v[42:45], off offset:32
	global_store_dwordx4 v[50:51], v[38:41], off offset:16
	global_store_dwordx4 v[50:51], v[34:37], off
	s_nop 1
	v_or_b32_e32 v34, 0x200, v0
	.loc	0 63 37                         ; mfma_gemm.hip:63:37
	v_mov_b32_e32 v35, v1
	.loc	0 63 79                         ; mfma_gemm.hip:63:79
	v_or_b32_e32 v0, 0x300, v0
	.loc	0 63 37                         ; mfma_gemm.hip:63:37
	v_lshlrev_b64 v[34:35], 6, v[34:35]
	v_lshlrev_b64 v[0:1], 6, v[0:1]
	v_lshl_add_u64 v[34:35], s[0:1], 0, v[34:35]
	v_lshl_add_u64 v[0:1], s[0:1], 0, v[0:1]
	.loc	0 63 89                         ; mfma_gemm.hip:63:89
	global_store_dwordx4 v[34:35], v[26:29], off offset:32
	global_store_dwordx4 v[34:35], v[30:33], off offset:48
	global_store_dwordx4 v[34:35], v[18:21], off
	global_store_dwordx4 v[34:35], v[22:25], off offset:16
	global_store_dwordx4 v[0:1], v[10:13], off offset:32
	global_store_dwordx4 v[0:1], v[14:17], off offset:48
	global_store_dwordx4 v[0:1], v[2:5], off
	global_store_dwordx4 v[0:1], v[6:9], off offset:16
	.loc	0 64 1 is_stmt 1                ; mfma_gemm.hip:64:1
	s_endpgm
.Ltmp8:
	.section	.rodata,"a",@progbits
	.p2align	6, 0x0
	.amdhsa_kernel mfma_gemm
		.amdhsa_group_segment_fixed_size 20480
		.amdhsa_private_segment_fixed_size 0
		.amdhsa_kernarg_size 28
		.amdhsa_user_sgpr_count 2
		.amdhsa_user_sgpr_dispatch_ptr 0
		.amdhsa_user_sgpr_queue_ptr 0
		.amdhsa_user_sgpr_kernarg_segment_ptr 1
		.amdhsa_user_sgpr_dispatch_id 0
		.amdhsa_user_sgpr_kernarg_preload_length 0
		.amdhsa_user_sgpr_kernarg_preload_offset 0
		.amdhsa_user_sgpr_private_segment_size 0
		.amdhsa_uses_dynamic_stack 0
		.amdhsa_enable_private_segment 0
		.amdhsa_system_sgpr_workgroup_id_x 1
		.amdhsa_system_sgpr_workgroup_id_y 1
		.amdhsa_system_sgpr_workgroup_id_z 0
		.amdhsa_system_sgpr_workgroup_info 0
		.amdhsa_system_vgpr_workitem_id 0
		.amdhsa_next_free_vgpr 118
		.amdhsa_next_free_sgpr 12
		.amdhsa_accum_offset 120
		.amdhsa_reserve_vcc 0
		.amdhsa_float_round_mode_32 0
		.amdhsa_float_round_mode_16_64 0
		.amdhsa_float_denorm_mode_32 3
		.amdhsa_float_denorm_mode_16_64 3
		.amdhsa_dx10_clamp 1
		.amdhsa_ieee_mode 1
		.amdhsa_fp16_overflow 0
		.amdhsa_tg_split 0
		.amdhsa_exception_fp_ieee_invalid_op 0
		.amdhsa_exception_fp_denorm_src 0
		.amdhsa_exception_fp_ieee_div_zero 0
		.amdhsa_exception_fp_ieee_overflow 0
		.amdhsa_exception_fp_ieee_underflow 0
		.amdhsa_exception_fp_ieee_inexact 0
		.amdhsa_exception_int_div_zero 0
	.end_amdhsa_kernel
	.text
.Lfunc_end0:
	.size	mfma_gemm, .Lfunc_end0-mfma_gemm
	.cfi_endproc
                                        ; -- End function
	.set mfma_gemm.num_vgpr, 118
	.set mfma_gemm.num_agpr, 0
	.set mfma_gemm.numbered_sgpr, 12
	.set mfma_gemm.num_named_barrier, 0
	.set mfma_gemm.private_seg_size, 0
	.set mfma_gemm.uses_vcc, 0
	.set mfma_gemm.uses_flat_scratch, 0
	.set mfma_gemm.has_dyn_sized_stack, 0
	.set mfma_gemm.has_recursion, 0
	.set mfma_gemm.has_indirect_call, 0
	.section	.AMDGPU.csdata,"",@progbits
; Kernel info:
; codeLenInByte = 1336
; TotalNumSgprs: 18
; NumVgprs: 118
; NumAgprs: 0
; TotalNumVgprs: 118
; ScratchSize: 0
; MemoryBound: 0
; FloatMode: 240
; IeeeMode: 1
; LDSByteSize: 20480 bytes/workgroup (compile time only)
; SGPRBlocks: 2
; VGPRBlocks: 14
; NumSGPRsForWavesPerEU: 18
; NumVGPRsForWavesPerEU: 118
; AccumOffset: 120
; Occupancy: 4
; WaveLimiterHint : 0
; COMPUTE_PGM_RSRC2:SCRATCH_EN: 0
; COMPUTE_PGM_RSRC2:USER_SGPR: 2
; COMPUTE_PGM_RSRC2:TRAP_HANDLER: 0
; COMPUTE_PGM_RSRC2:TGID_X_EN: 1
; COMPUTE_PGM_RSRC2:TGID_Y_EN: 1
; COMPUTE_PGM_RSRC2:TGID_Z_EN: 0
; COMPUTE_PGM_RSRC2:TIDIG_COMP_CNT: 0
; COMPUTE_PGM_RSRC3_GFX90A:ACCUM_OFFSET: 29
; COMPUTE_PGM_RSRC3_GFX90A:TG_SPLIT: 0
	.text
	.p2alignl 6, 3212836864
	.fill 256, 4, 3212836864
	.section	.AMDGPU.gpr_maximums,"",@progbits
	.set amdgpu.max_num_vgpr, 0
	.set amdgpu.max_num_agpr, 0
	.set amdgpu.max_num_sgpr, 0
	.set amdgpu.max_num_named_barrier, 0
	.text
	.type	__hip_cuid_,@object             ; @__hip_cuid_
	.section	.bss,"aw",@nobits
	.globl	__hip_cuid_
__hip_cuid_:
	.byte	0                               ; 0x0
	.size	__hip_cuid_, 1

	.section	.debug_abbrev,"",@progbits
	.byte	1                               ; Abbreviation Code
	.byte	17                              ; DW_TAG_compile_unit
	.byte	1                               ; DW_CHILDREN_yes
	.byte	37                              ; DW_AT_producer
	.byte	37                              ; DW_FORM_strx1
	.byte	19                              ; DW_AT_language
	.byte	5                               ; DW_FORM_data2
	.byte	3                               ; DW_AT_name
	.byte	37                              ; DW_FORM_strx1
	.byte	114                             ; DW_AT_str_offsets_base
	.byte	23                              ; DW_FORM_sec_offset
	.byte	16                              ; DW_AT_stmt_list
	.byte	23                              ; DW_FORM_sec_offset
	.byte	27                              ; DW_AT_comp_dir
	.byte	37                              ; DW_FORM_strx1
	.byte	17                              ; DW_AT_low_pc
	.byte	27                              ; DW_FORM_addrx
	.byte	18                              ; DW_AT_high_pc
	.byte	6                               ; DW_FORM_data4
	.byte	115                             ; DW_AT_addr_base
	.byte	23                              ; DW_FORM_sec_offset
	.byte	116                             ; DW_AT_rnglists_base
	.byte	23                              ; DW_FORM_sec_offset
	.byte	0                               ; EOM(1)
	.byte	0                               ; EOM(2)
	.byte	2                               ; Abbreviation Code
	.byte	46                              ; DW_TAG_subprogram
	.byte	0                               ; DW_CHILDREN_no
	.byte	3                               ; DW_AT_name
	.byte	37                              ; DW_FORM_strx1
	.byte	32                              ; DW_AT_inline
	.byte	33                              ; DW_FORM_implicit_const
	.byte	1
	.byte	0                               ; EOM(1)
	.byte	0                               ; EOM(2)
	.byte	3                               ; Abbreviation Code
	.byte	46                              ; DW_TAG_subprogram
	.byte	1                               ; DW_CHILDREN_yes
	.byte	17                              ; DW_AT_low_pc
	.byte	27                              ; DW_FORM_addrx
	.byte	18                              ; DW_AT_high_pc
	.byte	6                               ; DW_FORM_data4
	.byte	122                             ; DW_AT_call_all_calls
	.byte	25                              ; DW_FORM_flag_present
	.byte	3                               ; DW_AT_name
	.byte	37                              ; DW_FORM_strx1
	.byte	0                               ; EOM(1)
	.byte	0                               ; EOM(2)
	.byte	4                               ; Abbreviation Code
	.byte	29                              ; DW_TAG_inlined_subroutine
	.byte	0                               ; DW_CHILDREN_no
	.byte	49                              ; DW_AT_abstract_origin
	.byte	19                              ; DW_FORM_ref4
	.byte	85                              ; DW_AT_ranges
	.byte	35                              ; DW_FORM_rnglistx
	.byte	88                              ; DW_AT_call_file
	.byte	11                              ; DW_FORM_data1
	.byte	89                              ; DW_AT_call_line
	.byte	11                              ; DW_FORM_data1
	.byte	87                              ; DW_AT_call_column
	.byte	11                              ; DW_FORM_data1
	.byte	0                               ; EOM(1)
	.byte	0                               ; EOM(2)
	.byte	5                               ; Abbreviation Code
	.byte	29                              ; DW_TAG_inlined_subroutine
	.byte	0                               ; DW_CHILDREN_no
	.byte	49                              ; DW_AT_abstract_origin
	.byte	19                              ; DW_FORM_ref4
	.byte	17                              ; DW_AT_low_pc
	.byte	27                              ; DW_FORM_addrx
	.byte	18                              ; DW_AT_high_pc
	.byte	6                               ; DW_FORM_data4
	.byte	88                              ; DW_AT_call_file
	.byte	11                              ; DW_FORM_data1
	.byte	89                              ; DW_AT_call_line
	.byte	11                              ; DW_FORM_data1
	.byte	87                              ; DW_AT_call_column
	.byte	11                              ; DW_FORM_data1
	.byte	0                               ; EOM(1)
	.byte	0                               ; EOM(2)
	.byte	0                               ; EOM(3)
	.section	.debug_info,"",@progbits
.Lcu_begin0:
	.long	.Ldebug_info_end0-.Ldebug_info_start0 ; Length of Unit
.Ldebug_info_start0:
	.short	5                               ; DWARF version number
	.byte	1                               ; DWARF Unit Type
	.byte	8                               ; Address Size (in bytes)
	.long	.debug_abbrev                   ; Offset Into Abbrev. Section
	.byte	1                               ; Abbrev [1] 0xc:0x4b DW_TAG_compile_unit
	.byte	0                               ; DW_AT_producer
	.short	33                              ; DW_AT_language
	.byte	1                               ; DW_AT_name
	.long	.Lstr_offsets_base0             ; DW_AT_str_offsets_base
	.long	.Lline_table_start0             ; DW_AT_stmt_list
	.byte	2                               ; DW_AT_comp_dir
	.byte	0                               ; DW_AT_low_pc
	.long	.Lfunc_end0-.Lfunc_begin0       ; DW_AT_high_pc
	.long	.Laddr_table_base0              ; DW_AT_addr_base
	.long	.Lrnglists_table_base0          ; DW_AT_rnglists_base
	.byte	2                               ; Abbrev [2] 0x27:0x2 DW_TAG_subprogram
	.byte	3                               ; DW_AT_name
                                        ; DW_AT_inline
	.byte	2                               ; Abbrev [2] 0x29:0x2 DW_TAG_subprogram
	.byte	4                               ; DW_AT_name
                                        ; DW_AT_inline
	.byte	3                               ; Abbrev [3] 0x2b:0x2b DW_TAG_subprogram
	.byte	0                               ; DW_AT_low_pc
	.long	.Lfunc_end0-.Lfunc_begin0       ; DW_AT_high_pc
                                        ; DW_AT_call_all_calls
	.byte	5                               ; DW_AT_name
	.byte	4                               ; Abbrev [4] 0x32:0x9 DW_TAG_inlined_subroutine
	.long	39                              ; DW_AT_abstract_origin
	.byte	0                               ; DW_AT_ranges
	.byte	0                               ; DW_AT_call_file
	.byte	44                              ; DW_AT_call_line
	.byte	5                               ; DW_AT_call_column
	.byte	5                               ; Abbrev [5] 0x3b:0xd DW_TAG_inlined_subroutine
	.long	39                              ; DW_AT_abstract_origin
	.byte	1                               ; DW_AT_low_pc
	.long	.Ltmp5-.Ltmp4                   ; DW_AT_high_pc
	.byte	0                               ; DW_AT_call_file
	.byte	52                              ; DW_AT_call_line
	.byte	5                               ; DW_AT_call_column
	.byte	5                               ; Abbrev [5] 0x48:0xd DW_TAG_inlined_subroutine
	.long	41                              ; DW_AT_abstract_origin
	.byte	2                               ; DW_AT_low_pc
	.long	.Ltmp7-.Ltmp6                   ; DW_AT_high_pc
	.byte	0                               ; DW_AT_call_file
	.byte	57                              ; DW_AT_call_line
	.byte	24                              ; DW_AT_call_column
	.byte	0                               ; End Of Children Mark
	.byte	0                               ; End Of Children Mark
.Ldebug_info_end0:
	.section	.debug_rnglists,"",@progbits
	.long	.Ldebug_list_header_end0-.Ldebug_list_header_start0 ; Length
.Ldebug_list_header_start0:
	.short	5                               ; Version
	.byte	8                               ; Address size
	.byte	0                               ; Segment selector size
	.long	1                               ; Offset entry count
.Lrnglists_table_base0:
	.long	.Ldebug_ranges0-.Lrnglists_table_base0
.Ldebug_ranges0:
	.byte	4                               ; DW_RLE_offset_pair
	.uleb128 .Ltmp0-.Lfunc_begin0           ;   starting offset
	.uleb128 .Ltmp1-.Lfunc_begin0           ;   ending offset
	.byte	4                               ; DW_RLE_offset_pair
	.uleb128 .Ltmp2-.Lfunc_begin0           ;   starting offset
	.uleb128 .Ltmp3-.Lfunc_begin0           ;   ending offset
	.byte	0                               ; DW_RLE_end_of_list
.Ldebug_list_header_end0:
	.section	.debug_str_offsets,"",@progbits
	.long	28                              ; Length of String Offsets Set
	.short	5
	.short	0
.Lstr_offsets_base0:
	.section	.debug_str,"MS",@progbits,1
.Linfo_string0:
	.asciz	"Debian clang version 22.1.8 (1~deb12u1)" ; string offset=0
.Linfo_string1:
	.asciz	"mfma_gemm.hip"                 ; string offset=40
.Linfo_string2:
	.asciz	"."                             ; string offset=54
.Linfo_string3:
	.asciz	"synchronise"                   ; string offset=56
.Linfo_string4:
	.asciz	"multiply"                      ; string offset=68
.Linfo_string5:
	.asciz	"mfma_gemm"                     ; string offset=77
	.section	.debug_str_offsets,"",@progbits
	.long	.Linfo_string0
	.long	.Linfo_string1
	.long	.Linfo_string2
	.long	.Linfo_string3
	.long	.Linfo_string4
	.long	.Linfo_string5
	.section	.debug_addr,"",@progbits
	.long	.Ldebug_addr_end0-.Ldebug_addr_start0 ; Length of contribution
.Ldebug_addr_start0:
	.short	5                               ; DWARF version number
	.byte	8                               ; Address size
	.byte	0                               ; Segment selector size
.Laddr_table_base0:
	.quad	.Lfunc_begin0
	.quad	.Ltmp4
	.quad	.Ltmp6
.Ldebug_addr_end0:
	.ident	"Debian clang version 22.1.8 (1~deb12u1)"
	.section	".note.GNU-stack","",@progbits
	.amdgpu_metadata
---
amdhsa.kernels:
  - .agpr_count:     0
    .args:
      - .actual_access:  read_only
        .address_space:  global
        .offset:         0
        .size:           8
        .value_kind:     global_buffer
      - .actual_access:  read_only
        .address_space:  global
        .offset:         8
        .size:           8
        .value_kind:     global_buffer
      - .actual_access:  write_only
        .address_space:  global
        .offset:         16
        .size:           8
        .value_kind:     global_buffer
      - .offset:         24
        .size:           4
        .value_kind:     by_value
    .group_segment_fixed_size: 20480
    .kernarg_segment_align: 8
    .kernarg_segment_size: 28
    .max_flat_workgroup_size: 256
    .name:           mfma_gemm
    .private_segment_fixed_size: 0
    .sgpr_count:     18
    .sgpr_spill_count: 0
    .symbol:         mfma_gemm.kd
    .uniform_work_group_size: 1
    .uses_dynamic_stack: false
    .vgpr_count:     118
    .vgpr_spill_count: 0
    .wavefront_size: 64
amdhsa.target:   amdgcn-amd-amdhsa--gfx950
amdhsa.version:
  - 1
  - 2
...

	.end_amdgpu_metadata
	.section	.debug_line,"",@progbits
.Lline_table_start0:
