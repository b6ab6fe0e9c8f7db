from optsched.formats.assembly import parse_assembly


def facts(*lines):
    code = [line for name in "ab" for line in (f".type {name},@function", f"{name}:", "s_endpgm")]
    return [each.facts for each in parse_assembly("\n".join([*code, *lines]), "k.s").functions]


def test_the_keys_of_the_metadata_may_come_in_any_order():
    entries = [
        *("  - .symbol: a.kd", "    .args:", "      - .size: 8", "    .max_flat_workgroup_size: 256 # four waves"),
        *("  -", "    .symbol: 'b.kd'", "    .max_flat_workgroup_size: 1024"),
    ]
    found = facts(".amdgpu_metadata", "amdhsa.kernels:", *entries, ".end_amdgpu_metadata")
    assert found == [{"max_flat_workgroup_size": 256}, {"max_flat_workgroup_size": 1024}]


def test_a_descriptor_may_have_expressions():
    sizes = ".amdhsa_group_segment_fixed_size TILE * 4 / 2 // bytes", ".amdhsa_next_free_vgpr 0x20 ; all"
    found = facts(".set TILE, 1024", ".amdhsa_kernel a", *sizes, ".end_amdhsa_kernel")
    assert found[0] == {"group_segment_fixed_size": 2048, "next_free_vgpr": 32}
