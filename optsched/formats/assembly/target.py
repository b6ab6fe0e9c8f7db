"""Tells the target from the instructions, for a disassembly or a trace, which name none."""

import re

from optsched.formats.assembly.syntax import Listing

# What only that target has or spells so, newest first. Code with none of these runs on gfx942.
_SIGNS = {
    "gfx1250": r"s_wait_|v_s?wmma|v_dual_|ds_(load|store)_|s_barrier_|s_delay_alu|s_add_co_|\w+_load_b\d",
    "gfx950": r"v_mfma\w+(16x16x32_b?f16|32x32x16_b?f16|16x16x64_i8|32x32x32_i8|f8f6f4)|ds_read_b\d+_tr"
    r"|v_smfmac\w+(16x16x64_b?f16|32x32x32_b?f16|x128_|32x32x64_)|v_permlane(16|32)_swap|v_bitop3|v_cvt_scalef32"
    r"|v_cvt_pk_b?f16_f32|v_(max|min)imum3|global_load_lds_dwordx|buffer_load_dwordx[34] .* lds",
    "gfx90a": r"v_mfma\w+x\d+(?!_)[bfi]|.* (glc|slc)\b",
}
OLDEST_WITH_PLAIN_SPELLING = "gfx942"


def guess_target(listing: Listing) -> str:
    code = "\n".join({statement.text for function in listing.functions for statement in function.statements})
    signs = (target for target, sign in _SIGNS.items() if re.search(f"^(?:{sign})", code, re.MULTILINE))
    return next(signs, OLDEST_WITH_PLAIN_SPELLING)
