from optsched.isa.opcodes import DATA
from optsched.isa.rebuild.tables import table_files

for name, text in table_files().items():
    (DATA / name).write_text(text, encoding="utf-8")
