from optsched.formats.mir.effects import HINTS, _by_opcode
from optsched.machine.names import Name, classify, mnemonics


def test_the_reader_grants_no_instruction_fewer_effects_than_the_machine_does():
    """The reader's rules also cover opcodes that no machine lists, so they are its own, and may only be stricter."""
    missed = []
    for mnemonic in mnemonics():
        read, listed = _by_opcode(mnemonic.upper()), classify(Name(mnemonic, frozenset()))[1]
        granted = "lse" if read.barrier or mnemonic.upper() in HINTS else "l" * read.loads + "s" * read.stores
        if not set(listed) <= set(granted):
            missed.append(mnemonic)
    assert missed == []
