"""The role of each AMD opcode. tests/support/amd_opcode_table.py writes this file."""

# By generation: a format, then each role with its opcodes.
OPCODES = {
    8: """
        SOP1 call 30 far 29 first_lane 16-17 move 0-1 reverse 8 save_exec 32-39 SOPC compare 0-15
        18-19 SOPP barrier 10 end 1 27 if_exec 8-9 if_scc 4-5 if_vcc 6-7 jump 2 nothing 0 12 VOP1
        move 1-2 transcendental 32-42 61-65 73-76 VOPC compare 16 18 20 32-47 64-79 96-111 160-175
        192-207 224-239 compare_exec 17 19 21 48-63 80-95 112-127 176-191 208-223 240-255 SMEM
        load16 2 load32 3 load4 0 load64 4 load8 1 store16 18 store4 16 store8 17 VOP3 add 281
        compare 16 18 20 32-47 64-79 96-111 160-175 192-207 224-239 compare_exec 17 19 21 48-63
        80-95 112-127 176-191 208-223 240-255 double 460 640-641 field 456-457 lane 652-653 mask 275
        move 321 multiply 262 264 645 multiply_add 450-451 488-489 multiply_high 263 265 646-647
        select 256 shift 274 298 655 shift_right 272-273 299-300 656-657 transcendental 352-362
        381-385 393-396 DS atomic 0-12 16-21 32-53 64-76 80-83 96-115 126 128-139 146-147 149
        189-190 192-203 210-211 read 54-60 118-120 254-255 shuffle 61-63 write 13-15 30-31 77-79 141
        205 222-223 FLAT atomic 64-76 96-108 load1 16-17 load12 22 load16 23 load2 18-19 load4 20
        load8 21 store1 24 store12 30 store16 31 store2 26 store4 28 store8 29 BUFFER atomic 64-76
        96-108 load1 16-17 load12 22 load16 23 load2 18-19 load4 20 load8 21 store1 24 store12 30
        store16 31 store2 26 store4 28 store8 29 SOPK add 14 compare 2-13 30 move 0 29 multiply 15
        nothing 31 SOP2 add 0 2 110 compare 98-109 126 mask 12 move 96 125 multiply 36 111 nothing
        127 or 14-15 select 10-11 shift 28-29 shift_right 30-33 VOP2 add 25 literal 23-24 36-37 mask
        19 multiply 6 8 multiply_high 7 9 select 0 shift 18 42 shift_right 16-17 43-44
    """,
    9: """
        SOP1 call 30 far 29 first_lane 16-17 move 0-1 reverse 8 save_exec 32-39 51-52 SOPC compare
        0-15 18-19 SOPP barrier 10 end 1 27 30 if_exec 8-9 if_scc 4-5 if_vcc 6-7 jump 2 nothing 0 12
        VOP1 move 1-2 56 shuffle 89-90 transcendental 32-42 61-65 73-76 VOPC compare 16 18 20 32-47
        64-79 96-111 160-175 192-207 224-239 compare_exec 17 19 21 48-63 80-95 112-127 176-191
        208-223 240-255 SMEM load16 2 load32 3 load4 0 load64 4 load8 1 store16 18 store4 16 store8
        17 VOP3 add 281 308 668 add3 511 add_shift 510 compare 16 18 20 32-47 64-79 96-111 160-175
        192-207 224-239 compare_exec 17 19 21 48-63 80-95 112-127 176-191 208-223 240-255 double 260
        460 640-641 field 456-457 lane 652-653 mask 275 matrix 940-942 949-957 960-983 986-987
        989-1023 move 321 376 multiply 262 264 645 multiply_add 450-451 488-489 multiply_high 263
        265 646-647 select 256 shift 274 298 655 shift_add 509 512 520 shift_right 272-273 299-300
        656-657 shuffle 409-410 transcendental 352-362 381-385 393-396 DS atomic 0-12 16-21 23-24
        32-53 64-76 80-83 92 96-115 124 126 128-139 146-147 149 183-184 189-190 192-203 210-211 read
        54-60 86-91 118-120 182 224-227 254-255 shuffle 61-63 write 13-15 29-31 77-79 84-85 141 205
        222-223 FLAT atomic 64-82 96-108 load1 16-17 32-35 load12 22 load16 23 load2 18-19 36-37
        load4 20 load8 21 store1 24-25 store12 30 store16 31 store2 26-27 store4 28 store8 29 BUFFER
        atomic 64-82 96-108 load1 16-17 32-35 load12 22 load16 23 load2 18-19 36-37 load4 20 load8
        21 store1 24-25 store12 30 store16 31 store2 26-27 store4 28 store8 29 SOPK add 14 call 21
        compare 2-13 30 move 0 29 multiply 15 nothing 31 SOP2 add 0 2 110 call 117 compare 98-109
        126 mask 12 move 96 125 multiply 36 111 multiply_high 44-45 nothing 127 or 14-15 select
        10-11 shift 28-29 shift_right 30-33 VOP2 add 25 52 double 4 literal 23-24 36-37 mask 19
        multiply 6 8 multiply_high 7 9 select 0 shift 18 42 shift_right 16-17 43-44
    """,
    10: """
        SOP1 call 33 far 32 first_lane 19-20 move 3-4 reverse 11 save_exec 36-43 55-56 60-69 SOPC
        compare 0-15 18-19 SOPP barrier 10 end 1 27 30 if_exec 8-9 if_scc 4-5 if_vcc 6-7 jump 2
        nothing 0 12 31 33-35 VOP3P VOP1 move 1-2 transcendental 37 39 42-43 46-47 49 51-54 84-88
        96-97 VOPC compare 0-15 32-47 128-143 160-174 192-207 224-239 compare_exec 16-31 48-63
        144-159 176-190 208-223 240-255 VOP3 add 293 783 895 add3 877 add_shift 839 compare 0-15
        32-47 128-143 160-174 192-207 224-239 compare_exec 16-31 48-63 144-159 176-190 208-223
        240-255 double 332 356-357 field 328-329 lane 869-870 mask 283 move 385 multiply 265 267 361
        multiply_add 322-323 374-375 multiply_high 266 268 362 364 select 257 shift 282 767 788
        shift_add 838 879 shift_right 278 280 768-769 775-776 shuffle 887-888 transcendental 421 423
        426-427 430-431 433 435-438 468-472 480-481 DS atomic 0-12 16-21 32-52 61-62 64-76 80-83 85
        96-115 126 read 54-60 118-120 162-167 177 254-255 shuffle 53 178-179 write 13-15 30-31 77-79
        160-161 176 222-223 SMEM load16 2 load32 3 load4 0 load64 4 load8 1 FLAT atomic 48-64 80-83
        85-96 load1 8-9 32-35 load12 15 load16 14 load2 10-11 36-37 load4 12 22 load8 13 store1
        24-25 store12 31 store16 30 store2 26-27 store4 23 28 store8 29 BUFFER atomic 48-64 80-83
        85-96 load1 8-9 32-35 load12 15 load16 14 load2 10-11 36-37 load4 12 load8 13 store1 24-25
        store12 31 store16 30 store2 26-27 store4 28 store8 29 SOPK add 15 call 22 compare 3-14 30
        move 0 multiply 16 nothing 23-26 31 SOP2 add 0 2 111 call 118 compare 99-110 126 mask 14
        move 96 multiply 38 112 multiply_high 53-54 nothing 119-122 127 or 16-17 select 10-11 shift
        30-31 shift_right 32-35 VOP2 add 37 compare 62 literal 44-45 55-56 mask 27 multiply 9 11
        multiply_high 10 12 select 1 shift 26 shift_right 22 24
    """,
    11: """
        SOP1 call 73 far 72 first_lane 8-9 move 0-1 reverse 4 save_exec 32-51 SOPC compare 0-17
        65-78 81-94 SOPP barrier 61 end 48-50 if_exec 37-38 if_scc 33-34 if_vcc 35-36 jump 32
        nothing 0 5 7-11 31 VOP3P matrix 64-69 VOP1 move 1-2 shuffle 103 transcendental 37 39 42-43
        46-47 49 51-54 84-88 96-97 VOPC compare 0-47 49-54 57-62 64-95 125-127 compare_exec 128-175
        177-182 185-190 192-223 253-255 VOP3 add 293 768 806 add3 597 add_shift 583 compare 0-47
        49-54 57-62 64-95 125-127 compare_exec 128-175 177-182 185-190 192-223 253-255 double 532
        807-808 field 528-529 lane 799-800 mask 283 move 385 multiply 265 267 812 multiply_add
        522-523 766-767 multiply_high 266 268 813-814 select 257 605 shift 280 824 828 shift_add 582
        598 shift_right 281-282 825-826 829-830 shuffle 603-604 transcendental 421 423 426-427
        430-431 433 435-438 468-472 480-481 DS atomic 0-12 16-21 32-44 48-52 61-62 64-76 80-83
        96-108 112-115 121 126 173 read 54-60 118-120 162-167 177 254-255 shuffle 53 178-179 write
        13-15 30-31 45-47 77-79 109-111 160-161 176 222-223 SMEM load16 2 load32 3 load4 0 load64 4
        load8 1 FLAT atomic 51-77 80-82 86 load1 16-17 30-31 33-34 load12 22 load16 23 load2 18-19
        32 35 load4 20 load8 21 store1 24 36 store12 28 store16 29 store2 25 37 store4 26 store8 27
        BUFFER atomic 51-77 80-82 86 load1 16-17 30-31 33-34 load12 22 load16 23 load2 8-11 18-19 32
        35 38 load4 20 load8 21 store1 24 36 store12 28 store16 29 store2 12-15 25 37 39 store4 26
        store8 27 SOPK add 15 call 20 compare 3-14 30 move 0 29 multiply 16 nothing 24-27 31 SOP2
        add 0 2 111 call 116 compare 99-110 126 literal 69-70 mask 22 move 96 125 multiply 44 112
        multiply_high 45-46 nothing 120-123 127 or 24-25 select 48-49 shift 8-9 shift_right 10-13
        VOP2 add 37 compare 62 literal 44-45 55-56 mask 27 multiply 9 11 multiply_high 10 12 select
        1 shift 24 shift_right 25-26
    """,
    12: """
        SOP1 call 73 far 72 first_lane 8-9 move 0-1 nothing 78-79 reverse 4 save_exec 32-51 SOPC
        compare 0-17 65-78 81-94 SOPP barrier 20 end 48-49 if_exec 37-38 if_scc 33-34 if_vcc 35-36
        jump 32 nothing 0 5 7-11 31 64-68 70-73 VOP3P VOP1 move 1-2 shuffle 103 transcendental 37 39
        42-43 46-47 49 51-54 84-88 96-97 VOPC compare 1-14 17-30 33-46 49-54 57-62 65-70 73-78 81-86
        89-94 125-127 compare_exec 129-142 145-158 161-174 177-182 185-190 193-198 201-206 209-214
        217-222 253-255 VOP3 add 293 768 806 add3 597 add_shift 583 compare 1-14 17-30 33-46 49-54
        57-62 65-70 73-78 81-86 89-94 125-127 compare_exec 129-142 145-158 161-174 177-182 185-190
        193-198 201-206 209-214 217-222 253-255 double 258 262 532 field 528-529 lane 799-800 mask
        283 move 385 multiply 265 267 812 multiply_add 522-523 766-767 multiply_high 266 268 813-814
        select 257 605 shift 280 287 824 shift_add 582 598 shift_right 281-282 825-826 829-830
        shuffle 603-604 783-784 transcendental 421 423 426-427 430-431 433 435-438 468-472 480-481
        DS atomic 0-12 16 18-21 32-44 48 50-51 61-62 64-76 80 82-83 96-108 112 114-115 121 126
        152-155 168-171 224-226 read 54-60 118-120 162-167 177 254-255 shuffle 53 178-179 205 write
        13-15 30-31 45-47 77-79 109-111 160-161 176 222-223 SMEM load1 8-9 load12 5 load16 2 load2
        10-11 load32 3 load4 0 load64 4 load8 1 FLAT atomic 51-77 80-82 86 89-90 115 load1 16-17
        30-31 33-34 load12 22 load16 23 load2 18-19 32 35 load4 20 load8 21 store1 24 36 store12 28
        store16 29 store2 25 37 store4 26 store8 27 BUFFER atomic 51-77 80-82 86 89-90 load1 16-17
        30-31 33-34 load12 22 load16 23 load2 8-11 18-19 32 35 38 load4 20 load8 21 store1 24 36
        store12 28 store16 29 store2 12-15 25 37 39 store4 26 store8 27 SOPK add 15 call 20 compare
        30 move 0 29 multiply 16 nothing 31 SOP2 add 0 2 83 111 call 116 compare 126 literal 69-70
        mask 22 move 96 125 multiply 44 85 112 multiply_high 45-46 nothing 127 or 24-25 select 48-49
        shift 8-9 shift_right 10-13 VOP2 add 37 double 2 6 literal 44-45 55-56 mask 27 multiply 9 11
        multiply_high 10 12 select 1 shift 24 31 shift_right 25-26
    """,
}
