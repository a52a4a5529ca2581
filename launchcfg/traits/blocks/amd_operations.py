"""The operation of each AMD opcode. tests/support/amd_opcode_table.py writes this file."""

# By generation: a format, then each operation with its opcodes.
OPCODES = {
    8: """
        SOP1 abs_i 48 and_not_saveexec 35 and_saveexec 32 count 12-13 move 0 move_pair 1
        nand_saveexec 37 nor_saveexec 38 not 4-5 or_not_saveexec 36 or_saveexec 33 reverse 8
        sign_extend 23 xnor_saveexec 39 xor_saveexec 34 SOPC bitcmp0 12 bitcmp1 13 cmp_eq 0 6 18
        cmp_ge_i 3 cmp_ge_u 9 cmp_gt_i 2 cmp_gt_u 8 cmp_le_i 5 cmp_le_u 11 cmp_lt_i 4 cmp_lt_u 10
        cmp_ne 1 7 19 SOPP execnz 9 execz 8 scc0 4 scc1 5 trap 18 vccnz 7 vccz 6 VOP1 convert 5-6
        move 1-2 not 43 reverse 44 VOPC cmp_eq 194 202 226 234 cmp_ge_i 198 230 cmp_ge_u 206 238
        cmp_gt_i 196 228 cmp_gt_u 204 236 cmp_le_i 195 227 cmp_le_u 203 235 cmp_lt_i 193 225
        cmp_lt_u 201 233 cmp_ne 197 205 229 237 cmpx_eq 210 218 242 250 cmpx_ge_i 214 246 cmpx_ge_u
        222 254 cmpx_gt_i 212 244 cmpx_gt_u 220 252 cmpx_le_i 211 243 cmpx_le_u 219 251 cmpx_lt_i
        209 241 cmpx_lt_u 217 249 cmpx_ne 213 221 245 253 SMEM VOP3 accumulate 278 291 add 281
        add_carry_in 284 add_half 294 alignbit 462 and 275 ashrrev 273 ashrrev_pair 657 bfe_i 457
        bfe_u 456 bfi 458 cmp_eq 194 202 226 234 cmp_ge_i 198 230 cmp_ge_u 206 238 cmp_gt_i 196 228
        cmp_gt_u 204 236 cmp_le_i 195 227 cmp_le_u 203 235 cmp_lt_i 193 225 cmp_lt_u 201 233 cmp_ne
        197 205 229 237 cmpx_eq 210 218 242 250 cmpx_ge_i 214 246 cmpx_ge_u 222 254 cmpx_gt_i 212
        244 cmpx_gt_u 220 252 cmpx_le_i 211 243 cmpx_le_u 219 251 cmpx_lt_i 209 241 cmpx_lt_u 217
        249 cmpx_ne 213 221 245 253 convert 325-326 lshlrev 274 lshlrev_half 298 lshlrev_pair 655
        lshrrev 272 lshrrev_half 299 lshrrev_pair 656 mad 450-451 mad_half 491 mad_wide_i 489
        mad_wide_u 488 max3 468 max_i 269 max_u 271 mbcnt_hi 653 mbcnt_lo 652 med3 471 min3 465
        min_i 268 min_u 270 move 321 mul 262 264 645 mul_half 297 mul_hi_i 647 mul_hi_u 646 not 363
        or 276 readlane 649 reverse 364 select 256 sub 282 sub_carry_in 285 sub_half 295 subrev 283
        subrev_carry_in 286 writelane 650 xor 277 DS atomic 0-1 3-11 16-19 21 64-65 67-75 80-83
        128-129 131-139 146-147 149 192-193 195-203 210-211 atomic_rtn 32-33 35-43 45 48-51 53 96-97
        99-107 109 112-115 bpermute 63 permute 62 read2_32 55 read2_64 119 read2st64_32 56
        read2st64_64 120 read_128 255 read_16 59-60 read_32 54 read_64 118 read_8 57-58 read_96 254
        swizzle 61 write2_32 14 write2_64 78 write2st64_32 15 write2st64_64 79 write_128 223
        write_16 31 write_32 13 write_64 77 write_8 30 write_96 222 FLAT atomic_add 66 75 98 107
        BUFFER SOPK add 14 cmp_eq 2 8 30 cmp_ge_i 5 cmp_ge_u 11 cmp_gt_i 4 cmp_gt_u 10 cmp_le_i 7
        cmp_le_u 13 cmp_lt_i 6 cmp_lt_u 12 cmp_ne 3 9 move 0 29 mul 15 SOP2 add 0 2 110 add_carry_in
        4 and 12-13 and_not 18-19 ashr 32 ashr_pair 33 bfe_i 38 bfe_u 37 cmp_eq 98 104 126 cmp_ge_i
        101 cmp_ge_u 107 cmp_gt_i 100 cmp_gt_u 106 cmp_le_i 103 cmp_le_u 109 cmp_lt_i 102 cmp_lt_u
        108 cmp_ne 99 105 lshl 28 lshl_pair 29 lshr 30 lshr_pair 31 max_i 8 max_u 9 min_i 6 min_u 7
        move 96 125 mul 36 111 nand 22-23 nor 24-25 or 14-15 or_not 20-21 select 10-11 sub 1 3
        sub_carry_in 5 xnor 26-27 xor 16-17 VOP2 accumulate 22 35 add 25 add_carry_in 28 add_half 38
        and 19 ashrrev 17 lshlrev 18 lshlrev_half 42 lshrrev 16 lshrrev_half 43 max_i 13 max_u 15
        min_i 12 min_u 14 mul 6 8 mul_half 41 or 20 select 0 sub 26 sub_carry_in 29 sub_half 39
        subrev 27 subrev_carry_in 30 xor 21
    """,
    9: """
        SOP1 abs_i 48 and_not_saveexec 35 and_saveexec 32 count 12-13 move 0 move_pair 1
        nand_saveexec 37 nor_saveexec 38 not 4-5 or_not_saveexec 36 or_saveexec 33 reverse 8
        sign_extend 23 xnor_saveexec 39 xor_saveexec 34 SOPC bitcmp0 12 bitcmp1 13 cmp_eq 0 6 18
        cmp_ge_i 3 cmp_ge_u 9 cmp_gt_i 2 cmp_gt_u 8 cmp_le_i 5 cmp_le_u 11 cmp_lt_i 4 cmp_lt_u 10
        cmp_ne 1 7 19 SOPP execnz 9 execz 8 scc0 4 scc1 5 trap 18 vccnz 7 vccz 6 VOP1 convert 5-6
        move 1-2 move_pair 56 not 43 reverse 44 swap 81 VOPC cmp_eq 194 202 226 234 cmp_ge_i 198 230
        cmp_ge_u 206 238 cmp_gt_i 196 228 cmp_gt_u 204 236 cmp_le_i 195 227 cmp_le_u 203 235
        cmp_lt_i 193 225 cmp_lt_u 201 233 cmp_ne 197 205 229 237 cmpx_eq 210 218 242 250 cmpx_ge_i
        214 246 cmpx_ge_u 222 254 cmpx_gt_i 212 244 cmpx_gt_u 220 252 cmpx_le_i 211 243 cmpx_le_u
        219 251 cmpx_lt_i 209 241 cmpx_lt_u 217 249 cmpx_ne 213 221 245 253 SMEM VOP3 accumulate 260
        278 291 311-315 accvgpr_read 984 accvgpr_write 985 add 308 668 add3 511 add_carry_in 284
        add_carry_out 281 add_half 294 add_lshl 510 alignbit 462 and 275 and_or 513 ashrrev 273
        ashrrev_pair 657 bfe_i 457 bfe_u 456 bfi 458 cmp_eq 194 202 226 234 cmp_ge_i 198 230
        cmp_ge_u 206 238 cmp_gt_i 196 228 cmp_gt_u 204 236 cmp_le_i 195 227 cmp_le_u 203 235
        cmp_lt_i 193 225 cmp_lt_u 201 233 cmp_ne 197 205 229 237 cmpx_eq 210 218 242 250 cmpx_ge_i
        214 246 cmpx_ge_u 222 254 cmpx_gt_i 212 244 cmpx_gt_u 220 252 cmpx_le_i 211 243 cmpx_le_u
        219 251 cmpx_lt_i 209 241 cmpx_lt_u 217 249 cmpx_ne 213 221 245 253 convert 325-326 lshl_add
        509 520 lshl_or 512 lshlrev 274 lshlrev_half 298 lshlrev_pair 655 lshrrev 272 lshrrev_half
        299 lshrrev_pair 656 mad 450-451 mad_half 491 516 mad_wide_i 489 mad_wide_u 488 matrix
        940-942 949-957 960-983 986-987 989-1023 max3 468 max_i 269 max_u 271 mbcnt_hi 653 mbcnt_lo
        652 med3 471 min3 465 min_i 268 min_u 270 move 321 move_pair 376 mul 262 264 645 mul_half
        297 mul_hi_i 647 mul_hi_u 646 not 363 or 276 or3 514 pk_mov 947 readlane 649 reverse 364
        select 256 sub 309 669 sub_carry_in 285 sub_carry_out 282 sub_half 295 subrev 310
        subrev_carry_in 286 subrev_carry_out 283 writelane 650 xad 499 xnor 317 xor 277 DS atomic
        0-1 3-11 16-19 21 64-65 67-75 80-83 92 128-129 131-139 146-147 149 192-193 195-203 210-211
        atomic_rtn 32-33 35-43 45 48-51 53 96-97 99-107 109 112-115 124 bpermute 63 permute 62
        read2_32 55 read2_64 119 read2st64_32 56 read2st64_64 120 read_128 255 read_16 59-60 90-91
        read_32 54 read_64 118 read_8 57-58 86-89 read_96 254 swizzle 61 write2_32 14 write2_64 78
        write2st64_32 15 write2st64_64 79 write_128 223 write_16 31 85 write_32 13 write_64 77
        write_8 30 84 write_96 222 FLAT atomic_add 66 75 98 107 BUFFER SOPK add 14 cmp_eq 2 8 30
        cmp_ge_i 5 cmp_ge_u 11 cmp_gt_i 4 cmp_gt_u 10 cmp_le_i 7 cmp_le_u 13 cmp_lt_i 6 cmp_lt_u 12
        cmp_ne 3 9 move 0 29 mul 15 SOP2 add 0 2 110 add_carry_in 4 and 12-13 and_not 18-19 ashr 32
        ashr_pair 33 bfe_i 38 bfe_u 37 cmp_eq 98 104 126 cmp_ge_i 101 cmp_ge_u 107 cmp_gt_i 100
        cmp_gt_u 106 cmp_le_i 103 cmp_le_u 109 cmp_lt_i 102 cmp_lt_u 108 cmp_ne 99 105 lshl 28
        lshl1_add 46 lshl2_add 47 lshl3_add 48 lshl4_add 49 lshl_pair 29 lshr 30 lshr_pair 31 max_i
        8 max_u 9 min_i 6 min_u 7 move 96 125 mul 36 111 mul_hi_i 45 mul_hi_u 44 nand 22-23 nor
        24-25 or 14-15 or_not 20-21 select 10-11 sub 1 3 sub_carry_in 5 xnor 26-27 xor 16-17 VOP2
        accumulate 4 22 35 55-59 add 52 add_carry_in 28 add_carry_out 25 add_half 38 and 19 ashrrev
        17 lshlrev 18 lshlrev_half 42 lshrrev 16 lshrrev_half 43 max_i 13 max_u 15 min_i 12 min_u 14
        mul 6 8 mul_half 41 or 20 select 0 sub 53 sub_carry_in 29 sub_carry_out 26 sub_half 39
        subrev 54 subrev_carry_in 30 subrev_carry_out 27 xnor 61 xor 21
    """,
    10: """
        SOP1 abs_i 52 and_not_saveexec 39 63 and_saveexec 36 60 count 15-16 move 3 move_pair 4
        nand_saveexec 41 65 nor_saveexec 42 66 not 7-8 or_not_saveexec 40 64 or_saveexec 37 61
        reverse 11 sign_extend 26 xnor_saveexec 43 67 xor_saveexec 38 62 SOPC bitcmp0 12 bitcmp1 13
        cmp_eq 0 6 18 cmp_ge_i 3 cmp_ge_u 9 cmp_gt_i 2 cmp_gt_u 8 cmp_le_i 5 cmp_le_u 11 cmp_lt_i 4
        cmp_lt_u 10 cmp_ne 1 7 19 SOPP execnz 9 execz 8 scc0 4 scc1 5 trap 18 vccnz 7 vccz 6 VOP3P
        VOP1 convert 5-6 move 1-2 not 55 reverse 56 swap 101 VOPC cmp_eq 130 162 194 226 cmp_ge_i
        134 166 cmp_ge_u 198 230 cmp_gt_i 132 164 cmp_gt_u 196 228 cmp_le_i 131 163 cmp_le_u 195 227
        cmp_lt_i 129 161 cmp_lt_u 193 225 cmp_ne 133 165 197 229 cmpx_eq 146 178 210 242 cmpx_ge_i
        150 182 cmpx_ge_u 214 246 cmpx_gt_i 148 180 cmpx_gt_u 212 244 cmpx_le_i 147 179 cmpx_le_u
        211 243 cmpx_lt_i 145 177 cmpx_lt_u 209 241 cmpx_ne 149 181 213 245 VOP3 accumulate 262 299
        310 add 293 895 add3 877 add_carry_in 296 add_carry_out 783 add_half 771 add_lshl 839
        alignbit 334 and 283 and_or 881 ashrrev 280 ashrrev_pair 769 bfe_i 329 bfe_u 328 bfi 330
        cmp_eq 130 162 194 226 cmp_ge_i 134 166 cmp_ge_u 198 230 cmp_gt_i 132 164 cmp_gt_u 196 228
        cmp_le_i 131 163 cmp_le_u 195 227 cmp_lt_i 129 161 cmp_lt_u 193 225 cmp_ne 133 165 197 229
        cmpx_eq 146 178 210 242 cmpx_ge_i 150 182 cmpx_ge_u 214 246 cmpx_gt_i 148 180 cmpx_gt_u 212
        244 cmpx_le_i 147 179 cmpx_le_u 211 243 cmpx_lt_i 145 177 cmpx_lt_u 209 241 cmpx_ne 149 181
        213 245 convert 389-390 lshl_add 838 lshl_or 879 lshlrev 282 lshlrev_half 788 lshlrev_pair
        767 lshrrev 278 lshrrev_half 775 lshrrev_pair 768 mad 322-323 mad_half 832 mad_wide_i 375
        mad_wide_u 374 max3 341 max_i 274 max_u 276 mbcnt_hi 870 mbcnt_lo 869 med3 344 min3 338
        min_i 273 min_u 275 move 385 mul 265 267 361 mul_half 773 mul_hi_i 364 mul_hi_u 362 not 439
        or 284 or3 882 readlane 864 reverse 440 select 257 sub 294 886 sub_carry_in 297
        sub_carry_out 784 sub_half 772 subrev 295 subrev_carry_in 298 subrev_carry_out 793 writelane
        865 xad 837 xnor 286 xor 285 DS atomic 0-1 3-11 16-19 21 64-65 67-75 80-83 atomic_rtn 32-33
        35-43 45 48-51 85 96-97 99-107 109 112-115 bpermute 179 permute 178 read2_32 55 read2_64 119
        read2st64_32 56 read2st64_64 120 read_128 255 read_16 59-60 166-167 read_32 54 read_64 118
        read_8 57-58 162-165 read_96 254 swizzle 53 write2_32 14 write2_64 78 write2st64_32 15
        write2st64_64 79 write_128 223 write_16 31 161 write_32 13 write_64 77 write_8 30 160
        write_96 222 SMEM FLAT atomic_add 50 60 82 92 BUFFER SOPK add 15 cmp_eq 3 9 30 cmp_ge_i 6
        cmp_ge_u 12 cmp_gt_i 5 cmp_gt_u 11 cmp_le_i 8 cmp_le_u 14 cmp_lt_i 7 cmp_lt_u 13 cmp_ne 4 10
        move 0 mul 16 SOP2 add 0 2 111 add_carry_in 4 and 14-15 and_not 20-21 ashr 34 ashr_pair 35
        bfe_i 40 bfe_u 39 cmp_eq 99 105 126 cmp_ge_i 102 cmp_ge_u 108 cmp_gt_i 101 cmp_gt_u 107
        cmp_le_i 104 cmp_le_u 110 cmp_lt_i 103 cmp_lt_u 109 cmp_ne 100 106 lshl 30 lshl1_add 46
        lshl2_add 47 lshl3_add 48 lshl4_add 49 lshl_pair 31 lshr 32 lshr_pair 33 max_i 8 max_u 9
        min_i 6 min_u 7 move 96 mul 38 112 mul_hi_i 54 mul_hi_u 53 nand 24-25 nor 26-27 or 16-17
        or_not 22-23 select 10-11 sub 1 3 sub_carry_in 5 xnor 28-29 xor 18-19 VOP2 accumulate 2 6 13
        43 54 add 37 add_carry_in 40 and 27 ashrrev 24 lshlrev 26 lshrrev 22 max_i 18 max_u 20 min_i
        17 min_u 19 mul 9 11 or 28 select 1 sub 38 sub_carry_in 41 subrev 39 subrev_carry_in 42 xnor
        30 xor 29
    """,
    11: """
        SOP1 abs_i 21 and_not_saveexec 48-49 and_saveexec 32-33 count 24-25 move 0 move_pair 1
        nand_saveexec 38-39 nor_saveexec 40-41 not 30-31 or_not_saveexec 50-51 or_saveexec 34-35
        reverse 4 sign_extend 15 xnor_saveexec 42-43 xor_saveexec 36-37 SOPC bitcmp0 12 bitcmp1 13
        cmp_eq 0 6 16 cmp_ge_i 3 cmp_ge_u 9 cmp_gt_i 2 cmp_gt_u 8 cmp_le_i 5 cmp_le_u 11 cmp_lt_i 4
        cmp_lt_u 10 cmp_ne 1 7 17 SOPP execnz 38 execz 37 scc0 33 scc1 34 trap 16 vccnz 36 vccz 35
        VOP3P matrix 64-69 VOP1 convert 5-6 mov_half 28 move 1-2 not 55 reverse 56 swap 101 VOPC
        cmp_eq 66 74 82 90 cmp_ge_i 70 86 cmp_ge_u 78 94 cmp_gt_i 68 84 cmp_gt_u 76 92 cmp_le_i 67
        83 cmp_le_u 75 91 cmp_lt_i 65 81 cmp_lt_u 73 89 cmp_ne 69 77 85 93 cmpx_eq 194 202 210 218
        cmpx_ge_i 198 214 cmpx_ge_u 206 222 cmpx_gt_i 196 212 cmpx_gt_u 204 220 cmpx_le_i 195 211
        cmpx_le_u 203 219 cmpx_lt_i 193 209 cmpx_lt_u 201 217 cmpx_ne 197 205 213 221 VOP3
        accumulate 262 299 310 add 293 806 add3 597 add_carry_in 288 add_carry_out 768 add_half 771
        add_lshl 583 alignbit 534 and 283 and_half 866 and_or 599 ashrrev 282 ashrrev_pair 830 bfe_i
        529 bfe_u 528 bfi 530 cmp_eq 66 74 82 90 cmp_ge_i 70 86 cmp_ge_u 78 94 cmp_gt_i 68 84
        cmp_gt_u 76 92 cmp_le_i 67 83 cmp_le_u 75 91 cmp_lt_i 65 81 cmp_lt_u 73 89 cmp_ne 69 77 85
        93 cmpx_eq 194 202 210 218 cmpx_ge_i 198 214 cmpx_ge_u 206 222 cmpx_gt_i 196 212 cmpx_gt_u
        204 220 cmpx_le_i 195 211 cmpx_le_u 203 219 cmpx_lt_i 193 209 cmpx_lt_u 201 217 cmpx_ne 197
        205 213 221 convert 389-390 lshl_add 582 lshl_or 598 lshlrev 280 lshlrev_half 824
        lshlrev_pair 828 lshrrev 281 lshrrev_half 825 lshrrev_pair 829 mad 522-523 mad_half 577
        mad_wide_i 767 mad_wide_u 766 max3 541 max_i 274 max_u 276 mbcnt_hi 800 mbcnt_lo 799 med3
        544 min3 538 min_i 273 min_u 275 mov_half 412 move 385 mul 265 267 812 mul_half 773 mul_hi_i
        814 mul_hi_u 813 not 439 or 284 or3 600 or_half 867 readlane 864 reverse 440 select 257 sub
        294 805 sub_carry_in 289 sub_carry_out 769 sub_half 772 subrev 295 subrev_carry_in 290
        subrev_carry_out 770 writelane 865 xad 581 xnor 286 xor 285 xor_half 868 DS atomic 0-1 3-11
        16-19 21 64-65 67-75 80-83 atomic_rtn 32-33 35-43 45 48-51 96-97 99-107 109 112-115 121
        bpermute 179 permute 178 read2_32 55 read2_64 119 read2st64_32 56 read2st64_64 120 read_128
        255 read_16 59-60 166-167 read_32 54 read_64 118 read_8 57-58 162-165 read_96 254 swizzle 53
        write2_32 14 write2_64 78 write2st64_32 15 write2st64_64 79 write_128 223 write_16 31 161
        write_32 13 write_64 77 write_8 30 160 write_96 222 SMEM FLAT atomic_add 53 63 67 76 BUFFER
        SOPK add 15 cmp_eq 3 9 30 cmp_ge_i 6 cmp_ge_u 12 cmp_gt_i 5 cmp_gt_u 11 cmp_le_i 8 cmp_le_u
        14 cmp_lt_i 7 cmp_lt_u 13 cmp_ne 4 10 move 0 29 mul 16 SOP2 add 0 2 111 add_carry_in 4 and
        22-23 and_not 34-35 ashr 12 ashr_pair 13 bfe_i 39 bfe_u 38 cmp_eq 99 105 126 cmp_ge_i 102
        cmp_ge_u 108 cmp_gt_i 101 cmp_gt_u 107 cmp_le_i 104 cmp_le_u 110 cmp_lt_i 103 cmp_lt_u 109
        cmp_ne 100 106 lshl 8 lshl1_add 14 lshl2_add 15 lshl3_add 16 lshl4_add 17 lshl_pair 9 lshr
        10 lshr_pair 11 max_i 20 max_u 21 min_i 18 min_u 19 move 96 125 mul 44 112 mul_hi_i 46
        mul_hi_u 45 nand 28-29 nor 30-31 or 24-25 or_not 36-37 select 48-49 sub 1 3 sub_carry_in 5
        xnor 32-33 xor 26-27 VOP2 accumulate 6 43 54 add 37 add_carry_in 32 and 27 ashrrev 26
        lshlrev 24 lshrrev 25 max_i 18 max_u 20 min_i 17 min_u 19 mul 9 11 or 28 select 1 sub 38
        sub_carry_in 33 subrev 39 subrev_carry_in 34 xnor 30 xor 29
    """,
    12: """
        SOP1 abs_i 21 and_not_saveexec 48-49 and_saveexec 32-33 count 24-25 move 0 move_pair 1
        nand_saveexec 38-39 nor_saveexec 40-41 not 30-31 or_not_saveexec 50-51 or_saveexec 34-35
        reverse 4 sign_extend 15 xnor_saveexec 42-43 xor_saveexec 36-37 SOPC bitcmp0 12 bitcmp1 13
        cmp_eq 0 6 16 cmp_ge_i 3 cmp_ge_u 9 cmp_gt_i 2 cmp_gt_u 8 cmp_le_i 5 cmp_le_u 11 cmp_lt_i 4
        cmp_lt_u 10 cmp_ne 1 7 17 SOPP execnz 38 execz 37 scc0 33 scc1 34 trap 16 vccnz 36 vccz 35
        VOP3P VOP1 convert 5-6 move 1-2 not 55 reverse 56 swap 101 VOPC cmp_eq 66 74 82 90 cmp_ge_i
        70 86 cmp_ge_u 78 94 cmp_gt_i 68 84 cmp_gt_u 76 92 cmp_le_i 67 83 cmp_le_u 75 91 cmp_lt_i 65
        81 cmp_lt_u 73 89 cmp_ne 69 77 85 93 cmpx_eq 194 202 210 218 cmpx_ge_i 198 214 cmpx_ge_u 206
        222 cmpx_gt_i 196 212 cmpx_gt_u 204 220 cmpx_le_i 195 211 cmpx_le_u 203 219 cmpx_lt_i 193
        209 cmpx_lt_u 201 217 cmpx_ne 197 205 213 221 VOP3 accumulate 299 310 add 293 806 add3 597
        add_carry_in 288 add_carry_out 768 add_half 771 add_lshl 583 alignbit 534 and 283 and_half
        866 and_or 599 ashrrev 282 ashrrev_pair 830 bfe_i 529 bfe_u 528 bfi 530 cmp_eq 66 74 82 90
        cmp_ge_i 70 86 cmp_ge_u 78 94 cmp_gt_i 68 84 cmp_gt_u 76 92 cmp_le_i 67 83 cmp_le_u 75 91
        cmp_lt_i 65 81 cmp_lt_u 73 89 cmp_ne 69 77 85 93 cmpx_eq 194 202 210 218 cmpx_ge_i 198 214
        cmpx_ge_u 206 222 cmpx_gt_i 196 212 cmpx_gt_u 204 220 cmpx_le_i 195 211 cmpx_le_u 203 219
        cmpx_lt_i 193 209 cmpx_lt_u 201 217 cmpx_ne 197 205 213 221 convert 389-390 lshl_add 582
        lshl_or 598 lshlrev 280 lshlrev_half 824 lshlrev_pair 287 lshrrev 281 lshrrev_half 825
        lshrrev_pair 829 mad 522-523 mad_half 577 mad_wide_i 767 mad_wide_u 766 max3 541 max_i 274
        max_u 276 mbcnt_hi 800 mbcnt_lo 799 med3 544 min3 538 min_i 273 min_u 275 move 385 mul 265
        267 812 mul_half 773 mul_hi_i 814 mul_hi_u 813 not 439 or 284 or3 600 or_half 867 readlane
        864 reverse 440 select 257 sub 294 805 sub_carry_in 289 sub_carry_out 769 sub_half 772
        subrev 295 subrev_carry_in 290 subrev_carry_out 770 writelane 865 xad 581 xnor 286 xor 285
        xor_half 868 DS atomic 0-1 3-11 16 18-19 21 50-51 64-65 67-75 80 82-83 114-115 153 169
        atomic_rtn 32-33 35-43 45 48 96-97 99-107 109 112 121 bpermute 179 permute 178 read2_32 55
        read2_64 119 read2st64_32 56 read2st64_64 120 read_128 255 read_16 59-60 166-167 read_32 54
        read_64 118 read_8 57-58 162-165 read_96 254 swizzle 53 write2_32 14 write2_64 78
        write2st64_32 15 write2st64_64 79 write_128 223 write_16 31 161 write_32 13 write_64 77
        write_8 30 160 write_96 222 SMEM FLAT atomic_add 53 63 67 76 BUFFER SOPK add 15 cmp_eq 30
        move 0 29 mul 16 SOP2 add 0 2 83 111 add_carry_in 4 and 22-23 and_not 34-35 ashr 12
        ashr_pair 13 bfe_i 39 bfe_u 38 cmp_eq 126 lshl 8 lshl1_add 14 lshl2_add 15 lshl3_add 16
        lshl4_add 17 lshl_pair 9 lshr 10 lshr_pair 11 max_i 20 max_u 21 min_i 18 min_u 19 move 96
        125 mul 44 85 112 mul_hi_i 46 mul_hi_u 45 nand 28-29 nor 30-31 or 24-25 or_not 36-37 select
        48-49 sub 1 3 84 sub_carry_in 5 xnor 32-33 xor 26-27 VOP2 accumulate 43 54 add 37
        add_carry_in 32 and 27 ashrrev 26 lshlrev 24 lshlrev_pair 31 lshrrev 25 max_i 18 max_u 20
        min_i 17 min_u 19 mul 9 11 or 28 select 1 sub 38 sub_carry_in 33 subrev 39 subrev_carry_in
        34 xnor 30 xor 29
    """,
}
